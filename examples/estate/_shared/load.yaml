description: Loads the CSV files that match FILES into TABLE. Each file goes in whole, and once.
vars: {DATA: /tmp/estate, BUSY_SECONDS: 5, DB: "", FILES: "", TABLE: ""}
workdir: ${DATA}
shell: python3
command: |
  import csv, glob, sqlite3
  from os import environ as env

  db = sqlite3.connect(env["DB"], timeout=int(env["BUSY_SECONDS"]))
  db.execute("CREATE TABLE IF NOT EXISTS loaded (file PRIMARY KEY, run)")
  db.execute(f"CREATE TABLE IF NOT EXISTS {env['TABLE']} (date, store, yen INTEGER)")
  for name in sorted(glob.glob(env["FILES"])):
      with db, open(name, newline="") as file:
          if db.execute("INSERT OR IGNORE INTO loaded VALUES (?, ?)", [name, env["JOBNET_RUN"]]).rowcount:
              rows = db.executemany(f"INSERT INTO {env['TABLE']} VALUES (:date, :store, :yen)", csv.DictReader(file))
              print(f"{name}: {rows.rowcount} rows")
