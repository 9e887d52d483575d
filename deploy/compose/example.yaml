name: example
description: Twelve stores pass through three hosts, and each host's class paces them.
jobs:
  store:
    for_each: 01..12
    jobs:
      fetch:
        exec_agent: gateway!download
        command: sleep 1; echo "SALES=$(shuf -i 100-999 -n 1)" >> "$JOBNET_OUTPUT"; echo "Fetched on $(hostname)"
        outputs: SALES
      price:
        after: fetch
        exec_agent: app!pricing
        command: sleep 1; echo "GROSS=$((SALES * 110 / 100))" >> "$JOBNET_OUTPUT"; echo "Priced on $(hostname)"
        outputs: GROSS
      post:
        after: price
        exec_agent: finance!ledger
        command: echo "$JOBNET_ITEM $GROSS" >> "/tmp/$JOBNET_RUN.ledger"; echo "Posted on $(hostname)"
  close:
    after: store
    exec_agent: finance!ledger
    command: sort "/tmp/$JOBNET_RUN.ledger" && rm "/tmp/$JOBNET_RUN.ledger"
