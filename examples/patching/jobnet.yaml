# Work that outlasts a host's maintenance window. docs/how-to.md tells how to patch the host meanwhile.
#
#   jobnet try jobnet.yaml --cluster cluster.yaml
name: statements
vars:
  PAUSE: 0 # Seconds that each branch takes. Raise it to have time to drain the host.
jobs:
  render:
    for_each: 01..06
    exec_agent: app1!pdf
    command: sleep "$PAUSE"; echo "Rendered the statements of branch $JOBNET_ITEM"
    estimate: 20m
  cover:
    exec_agent: office
    command: sleep "$PAUSE"; echo "Wrote the cover letter"
    estimate: 30m
  print:
    after: cover
    exec_agent: app1
    command: echo "Printed the cover letter"
    estimate: 5m
  mail:
    after: [render, print]
    exec_agent: office
    command: echo "Mailed the statements"
    estimate: 10m
