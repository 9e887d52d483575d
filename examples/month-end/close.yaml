description: Closes the books on every business day.
schedule:
  cron: "0 19 * * *"
  timezone: Asia/Tokyo
  calendar: calendar.yaml
  catch_up: all               # Each day needs its own close, however late.
deadline: 2h
jobs:
  post:
    command: echo "Posted the entries of $JOBNET_DATE"
  lock:
    after: post
    command: echo "Locked the books for $JOBNET_DATE"
