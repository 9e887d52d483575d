# jobnet try examples/ten-and-five/jobnet.yaml --cluster examples/ten-and-five/cluster.yaml
name: ten-and-five
description: Sixteen jobs meet a class with room for fifteen. Ten run, five wait, and the last fails to start.
vars: {PAUSE: 2}
jobs:
  job:
    for_each: 1..16
    exec_agent: agent1!class1
    estimate: 2s
    command: sleep "$PAUSE"; echo "$JOBNET_JOB ran in $JOBNET_CLASS on $JOBNET_HOST"
