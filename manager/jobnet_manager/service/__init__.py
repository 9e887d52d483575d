"""The manager process: it feeds the engine from the broker, and commits what the engine decides."""
