# Work that either of two hosts can do. docs/how-to.md tells how to take one away meanwhile, and how to hurry a job.
#
#   jobnet try jobnet.yaml --cluster cluster.yaml
name: invoices
vars:
  PAUSE: 0 # Seconds that each job takes. Raise it to have time to look.
jobs:
  render:
    for_each: 1..8
    exec_agent: app!pdf
    command: sleep "$PAUSE"; echo "Rendered batch $JOBNET_ITEM on $JOBNET_HOST"
    estimate: 10m
  reminders:
    exec_agent: app!pdf
    priority: 10 # They must catch the morning post.
    command: sleep "$PAUSE"; echo "Rendered the reminders on $JOBNET_HOST"
    estimate: 10m
