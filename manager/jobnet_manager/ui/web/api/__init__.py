"""The HTTP API: a route for each operator's command, answering with the JSON that its `--json` prints."""
