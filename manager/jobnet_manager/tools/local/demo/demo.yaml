description: |
  Three hosts, each a real agent process on this machine.
  `burst` sends 16 jobs to a class that runs 10 and lets 5 wait, so the 16th fails to start.
  `load` sends 9 to a class that allows 8, on a host that allows 3.
jobs:
  route:
    exec_agent: agent3
    jobs:
      named: {exec_agent: agent2!db, command: sleep 1, description: The host and class that it names.}
      host-only: {exec_agent: agent2, command: sleep 1, description: Only the host's limits count.}
      class-only: {exec_agent: "!class1", command: sleep 1, description: "The local host, never its jobnet's."}
      inherited: {command: sleep 1, description: Its jobnet's host.}
  burst:
    after: route
    for_each: 1..16
    exec_agent: agent1!class1
    command: sleep 3
  load:
    after: route
    for_each: 1..9
    exec_agent: agent2!db
    command: sleep 1.5
  report:
    after: load
    command: sleep 1
    description: "No jobnet names a host, so the local one."
