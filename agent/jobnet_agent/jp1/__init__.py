"""JP1/AJS3's commands for queueless agents, as a thin layer over the ordinary agent and its configuration."""
