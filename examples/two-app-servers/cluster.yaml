hosts:
  app1: {classes: {pdf: {max_running: 1}}}
  app2: {classes: {pdf: {max_running: 2}}}
groups:
  app: [app1, app2]
