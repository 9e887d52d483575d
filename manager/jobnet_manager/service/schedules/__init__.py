"""Starting runs by the clock: `ticker` fires what is due, and `catch_up` decides about ticks that are overdue."""
