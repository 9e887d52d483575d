local: agent1
hosts:
  agent1:
    classes:
      class1: {max_running: 2}
  agent2:
    classes:
      class1: {max_running: 2}
  agent3: {}
