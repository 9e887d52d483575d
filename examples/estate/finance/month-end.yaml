description: Settles the month in the night after its last business day.
schedule:
  business_day: -1
  at: "26:00"
  timezone: Asia/Tokyo
  calendar: ../_shared/calendar.yaml
deadline: "33:00"
exec_agent: books
defaults: {timeout: 2h, estimate: 45m}
jobs:
  posted: {wait_for: {jobnet: ledger, unit: post}}    # It need not wait for the bank to open.
  settle:
    after: posted
    exec_agent: books!db
    include: ../_shared/sql.yaml
    with:
      DB: finance.db
      SQL: |
        SELECT count(*) AS days, sum(yen) AS yen FROM ledger
        WHERE date BETWEEN date(:date, 'start of month') AND :date
      REPORT: reports/month-${JOBNET_DATE}.csv
