"""The link between an agent and its keeper: its messages, its socket, and how each side waits on it."""
