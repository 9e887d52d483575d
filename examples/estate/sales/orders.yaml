description: Picks up the stores' orders, every ten minutes of a business day.
schedule:
  cron: "*/10 8-18 * * *"
  timezone: Asia/Tokyo
  calendar: ../_shared/calendar.yaml
overlap: skip                 # The next poll finds whatever this one would have.
exec_agent: app
defaults: {timeout: 8m, estimate: 1m}
jobs:
  collect: {include: _collect.yaml}
