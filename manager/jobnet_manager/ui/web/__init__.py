"""The web page, the HTTP API and the metrics: one FastAPI application over the Python client."""
