"""Starting runs by the clock: `ticker` finds due schedules, `catch_up` their ticks, and `firing` settles those."""
