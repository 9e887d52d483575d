# jobnet try examples/host-resolution/jobnet.yaml --cluster examples/host-resolution/cluster.yaml
name: host-resolution
description: Each job compares where it runs with where it expects to. The two in `refused` fail to start, on purpose.
jobs:
  no-jobnet-names-a-host:                  # so it runs on the local host
    env: {EXPECTED: agent1}
    command: &compare test "$JOBNET_HOST${JOBNET_CLASS:+!$JOBNET_CLASS}" = "$EXPECTED"

  on-agent3:
    exec_agent: agent3
    jobs:
      host-and-class: {exec_agent: agent2!class1, env: {EXPECTED: agent2!class1}, command: *compare}
      host-only:      {exec_agent: agent2,        env: {EXPECTED: agent2},        command: *compare}
      inherited:      {                           env: {EXPECTED: agent3},        command: *compare}
      class-only:                          # the local host, never the jobnet's
        exec_agent: "!class1"
        env: {EXPECTED: agent1!class1}
        command: *compare
      deeper:                              # names no host, so the nearest jobnet above decides
        jobs:
          inherited: {env: {EXPECTED: agent3}, command: *compare}

  refused:
    jobs:
      no-such-class: {exec_agent: agent3!class1, command: "true"}
      class-on-a-jobnet:
        exec_agent: agent2!class1
        jobs:
          job: {command: "true"}
