hosts:
  agent1:
    classes:
      class1: {max_running: 10, max_waiting: 5}
