# For `jobnet up`. All hosts see the folder that DATA names.
hosts:
  shop: {max_running: 4}
  spare: {max_running: 2}
  books:
    classes:
      db: {max_running: 1}    # SQLite has one writer at a time.
groups:
  app: [shop, spare]          # Either can do the work of sales, so one can be drained at any time.
