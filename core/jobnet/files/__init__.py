"""Users' files: jobnets, and the configuration of agents, clusters and the manager."""
