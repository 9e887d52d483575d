hosts:
  office: {max_running: 2}
  batch1: {max_running: 4}
