"""Starting schedules' runs.

`ticker` finds the schedules that are due or changed, and `firing` settles their ticks. `arrivals` takes the files that
hosts offer. Both make their runs through `new_runs`.
"""
