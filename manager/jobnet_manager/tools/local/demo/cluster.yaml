local: agent1
hosts:
  agent1:
    classes:
      class1: {max_running: 10, max_waiting: 5}
  agent2:
    max_running: 3
    max_waiting: 20
    classes:
      db: {max_running: 8}
  agent3:
    max_running: 4
    max_waiting: 20
