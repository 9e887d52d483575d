# The hosts that sales.txt names, for `jobnet try`.
hosts:
  agent1:
    classes:
      class1: {max_running: 2, max_waiting: 1}
  agent2: {}
