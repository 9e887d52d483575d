# Three long jobs on one host, which reboots under them. docs/how-to.md tells what to do then.
#
#   jobnet try jobnet.yaml --cluster cluster.yaml
name: overnight
vars:
  PAUSE: 0 # Seconds that a first attempt takes. Raise it to have time to pull the plug.
exec_agent: batch1
jobs:
  billing:
    description: Charges customers, so it must never run twice.
    command: &work |
      echo "Started $JOBNET_JOB for $JOBNET_DATE"
      if [ "$JOBNET_ATTEMPT" = 1 ]; then sleep "$PAUSE"; fi
    estimate: 50m
  backup: {command: *work, estimate: 90m}
  reindex: {command: *work, estimate: 70m}
  summary:
    after: [billing, backup, reindex]
    exec_agent: office
    command: echo "Sent the summary"
    estimate: 5m
