local: agent1
hosts:
  agent1:                 # talks to the stores
    classes:
      transfer: {max_running: 4}
  agent2:                 # has the database, which two loaders keep busy
    max_running: 4
    classes:
      db: {max_running: 2}
  agent3:                 # reports and archives
    max_running: 2
