description: Posts the day's takings on top of yesterday's balance, and sends the bank a statement in the morning.
schedule:
  business_day: every
  at: "25:30"                 # 01:30 on the next day, with this day's date.
  timezone: Asia/Tokyo
  calendar: ../_shared/calendar.yaml
  catch_up: all
deadline: "31:00"
vars: {DATA: /tmp/estate}
exec_agent: books
defaults: {timeout: 1h, estimate: 20m}
jobs:
  evening: {wait_for: {jobnet: close}}
  yesterday: {wait_for: {jobnet: ledger, date: previous}}
  load:
    after: [evening, yesterday]
    exec_agent: books!db
    include: ../_shared/load.yaml
    with: {DB: finance.db, FILES: "takings/${JOBNET_DATE}.csv", TABLE: takings}
  post:
    after: load
    exec_agent: books!db
    include: ../_shared/sql.yaml
    with:
      DB: finance.db
      SQL: |
        CREATE TABLE IF NOT EXISTS ledger (date PRIMARY KEY, yen, balance);
        INSERT INTO ledger
          SELECT :date, yen, yen + ifnull((SELECT balance FROM ledger ORDER BY date DESC), 0)
          FROM (SELECT ifnull(sum(yen), 0) AS yen FROM takings WHERE date = :date);
        SELECT * FROM ledger WHERE date = :date
      REPORT: statements/${JOBNET_DATE}.csv
  send:
    after: post
    not_before: "30:00"       # The bank takes files from 06:00.
    estimate: 1m
    retry: {times: 3, delay: 5m}
    workdir: ${DATA}
    command: tail -n 1 "statements/$JOBNET_DATE.csv" >> bank.csv
