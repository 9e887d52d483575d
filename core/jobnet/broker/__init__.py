"""Everything that speaks to Redis. Each atomic step is one script in `lua/`."""
