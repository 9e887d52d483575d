# A retailer's nightly close: 400 stores, three hosts, and a database that allows 8 sessions.
#
#   jobnet try jobnet.yaml --cluster cluster.yaml
#
# The commands are stand-ins. To make a store fail, create a file such as s017.bad in the folder INBOX.
name: retail-close
deadline: 3h
vars:
  INBOX: /tmp/retail-close
  PAUSE: 0 # Seconds that each store's posting takes. Raise it to have time to watch.
jobs:
  rates:
    description: The day's exchange rates.
    exec_agent: gateway
    command: echo "EUR_RATE=1.08" >> "$JOBNET_OUTPUT"
    outputs: EUR_RATE
    retry: {times: 3, delay: 1m}
    estimate: 2m

  store:
    after: rates
    for_each: {file: stores.txt}
    jobs:
      fetch:
        description: Download the store's till journal.
        exec_agent: gateway!download
        command: echo "Fetched $JOBNET_ITEM for $JOBNET_DATE"
        timeout: 15m
        retry: {times: 2, delay: 30s, on: [failed, timeout]}
        estimate: 3m
      price:
        description: Check the journal, and price its sales.
        after: fetch
        exec_agent: app!pricing
        command: |
          if [ -e "$INBOX/$JOBNET_ITEM.bad" ]; then
            echo "The journal of $JOBNET_ITEM is cut short" >&2
            exit 65
          fi
          echo "Priced $JOBNET_ITEM at $EUR_RATE"
        estimate: 2m
      post:
        description: Post the sales to the ledger.
        after: price
        exec_agent: finance
        uses: db
        command: sleep "$PAUSE"; echo "Posted $JOBNET_ITEM"
        estimate: 2m30s

  stock:
    description: Order tomorrow's stock. It needs no store's close, so it goes on if one fails.
    exec_agent: app!planning
    command: echo "Ordered stock"
    estimate: 50m

  ledger:
    description: Close the day's books, once every store is in.
    after: store
    exec_agent: finance
    uses: db
    command: echo "Closed $JOBNET_DATE"
    estimate: 20m

  report:
    after: [ledger, stock]
    exec_agent: finance
    command: echo "Sent the morning report"
    estimate: 10m
