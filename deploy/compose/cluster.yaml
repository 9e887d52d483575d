# The hosts of docker-compose.yml. Each agent reads its own part.
hosts:
  gateway:
    classes:
      download: {max_running: 10, max_waiting: 5}
  app:
    classes:
      pricing: {max_running: 4, max_waiting: 100}
  finance:
    classes:
      ledger: {max_running: 1, max_waiting: 100}
