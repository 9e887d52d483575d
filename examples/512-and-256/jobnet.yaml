# jobnet try examples/512-and-256/jobnet.yaml --cluster examples/512-and-256/cluster.yaml
name: 512-and-256
description: Of 769 jobs, 512 run at once, 256 wait, and the last fails to start.
vars: {PAUSE: 5}
jobs:
  job:
    for_each: 1..769
    exec_agent: agent1!class1
    estimate: 5s
    command: exec sleep "$PAUSE"
