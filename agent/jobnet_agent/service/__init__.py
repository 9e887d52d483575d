"""The agent's process. `agent.py` has its loop, and each other file is a thread or child that serves the loop."""
