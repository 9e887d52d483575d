"""Real brokers, managers, agents and jobs for the tests."""
