description: Settles the month, once the partner's statement is here and that day's books are closed.
schedule:
  business_day: -1
  at: "18:00"
  timezone: Asia/Tokyo
  calendar: calendar.yaml
deadline: 8h
vars:
  INBOX: inbox                # Relative to where the agent was started.
jobs:
  statement:
    wait_for: {file: "${INBOX}/partner-${JOBNET_DATE}.csv"}
    timeout: 12h
  close:
    wait_for: {jobnet: close}
  reconcile:
    after: [statement, close]
    command: |
      awk -F, '{ sum += $2 } END { print "TOTAL=" sum }' "$INBOX/partner-$JOBNET_DATE.csv" >> "$JOBNET_OUTPUT"
    outputs: [TOTAL]
  report:
    after: reconcile
    command: echo "Settled $TOTAL yen for $JOBNET_DATE"
