# For `jobnet up`. Both hosts see the folder that DATA names.
hosts:
  shop: {max_running: 4}
  books:
    classes:
      db: {max_running: 1}    # SQLite has one writer at a time.
