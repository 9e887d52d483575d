# The host sets no limit of its own, so it allows the sum of its classes' plus 16.
hosts:
  agent1:
    classes:
      class1: {max_running: 512, max_waiting: 256}
