resources:
  db: 8 # Sessions that the database allows, over all hosts and runs.
hosts:
  gateway:
    classes:
      download: {max_running: 12, max_waiting: 400}
  app:
    classes:
      pricing: {max_running: 8, max_waiting: 400}
      planning: {max_running: 1, max_waiting: 5}
  finance:
    max_running: 16
