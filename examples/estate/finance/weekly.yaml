description: Reports each store's week on Saturday, once all of its business days are in the ledger.
schedule: {cron: "0 8 * * sat", timezone: Asia/Tokyo}
exec_agent: books
defaults: {timeout: 1h, estimate: 15m}
jobs:
  dailies: {wait_for: {jobnet: ledger, date: -6..0}}
  report:
    after: dailies
    exec_agent: books!db
    include: ../_shared/sql.yaml
    with:
      DB: finance.db
      SQL: |
        SELECT store, count(*) AS days, sum(yen) AS yen FROM takings
        WHERE date BETWEEN date(:date, '-6 days') AND :date GROUP BY store
      REPORT: reports/week-${JOBNET_DATE}.csv
