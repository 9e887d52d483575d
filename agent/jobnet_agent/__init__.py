"""The agent: it serves one host name, admits its jobs and runs them."""
