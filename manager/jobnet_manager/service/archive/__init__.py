"""The archive: a database that keeps ended runs for years. Only the worker's process imports SQLAlchemy."""
