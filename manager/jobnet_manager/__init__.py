"""The manager, and the `jobnet` command."""
