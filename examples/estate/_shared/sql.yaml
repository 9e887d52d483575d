description: >
  Runs SQL in one transaction, with the business date as :date, and signs the table `audit`.
  The last statement's rows go to the CSV file REPORT, which gets its name only when it is whole.
vars: {DATA: /tmp/estate, BUSY_SECONDS: 5, DB: "", SQL: "", REPORT: ""}
workdir: ${DATA}
shell: python3
command: |
  import csv, os, sqlite3
  from os import environ as env

  date, report = env["JOBNET_DATE"], env["REPORT"]
  with sqlite3.connect(env["DB"], timeout=int(env["BUSY_SECONDS"])) as db:
      db.execute("CREATE TABLE IF NOT EXISTS audit (job, date, run)")
      db.execute("INSERT INTO audit VALUES (?, ?, ?)", [env["JOBNET_JOB"], date, env["JOBNET_RUN"]])
      for statement in env["SQL"].split(";"):
          rows = db.execute(statement, {"date": date})
      with open(".part-" + env["JOBNET_RUN"], "w", newline="") as file:
          csv.writer(file).writerows([[column[0] for column in rows.description], *rows])
      os.renames(file.name, report)
  print("Wrote", report)
