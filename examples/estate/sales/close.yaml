description: Totals the day's orders each evening, and hands the takings to finance.
schedule:
  business_day: every
  at: "19:00"
  timezone: Asia/Tokyo
  calendar: ../_shared/calendar.yaml
  catch_up: all               # Each day needs its close, however late.
deadline: "23:00"
exec_agent: app
defaults: {timeout: 1h, estimate: 10m}
jobs:
  collect: {include: _collect.yaml}
  total:
    after: collect
    include: ../_shared/sql.yaml
    with:
      DB: sales.db
      SQL: SELECT date, store, sum(yen) AS yen FROM orders WHERE date = :date GROUP BY store
      REPORT: takings/${JOBNET_DATE}.csv
