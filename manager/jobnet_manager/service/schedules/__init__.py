"""Starting runs by the clock: `ticker` finds the schedules that are due, and `firing` settles their ticks."""
