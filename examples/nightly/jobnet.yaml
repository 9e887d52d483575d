# jobnet try examples/nightly/jobnet.yaml --cluster examples/nightly/cluster.yaml
name: nightly
description: Collect the day's sales from eight stores, load them, report on them and archive them.
vars:
  DATA: nightly-data                       # a folder that all three hosts share
env:
  DAY: ${DATA}/${JOBNET_DATE}
  LC_ALL: C
overlap: queue
exec_agent: agent1

jobs:
  prepare:
    estimate: 10s
    command: mkdir -p "$DAY/incoming" "$DAY/loaded" "$DAY/reports"

  store:
    description: Each store goes at its own pace, so a slow one holds up no other.
    after: prepare
    for_each: [tokyo, osaka, nagoya, sapporo, fukuoka, sendai, kobe, kyoto]
    jobs:
      fetch:
        description: Makes up the file that a real batch would copy from the store. One sale in 50 has no price.
        exec_agent: agent1!transfer
        estimate: 6m
        timeout: 30m
        retry: {times: 2, delay: 1m}
        command: |
          awk -v store="$JOBNET_ITEM" 'BEGIN {
            split("coffee tea rice bread milk", products)
            for (sale = 1; sale <= 1000 * length(store); sale++)
              print store "," products[sale % 5 + 1] "," (sale % 50 ? 100 + sale % 5 * 60 : "")
          }' > "$DAY/incoming/$JOBNET_ITEM.csv"
      load:
        description: Sets bad rows aside. The file gets its name last, so no reader sees half of it.
        after: fetch
        exec_agent: agent2!db
        estimate: 15m
        command: |
          cd "$DAY"
          awk -F, '$3 ~ /^[0-9]+$/' "incoming/$JOBNET_ITEM.csv" > "loaded/$JOBNET_ITEM.part"
          awk -F, '$3 !~ /^[0-9]+$/' "incoming/$JOBNET_ITEM.csv" > "loaded/$JOBNET_ITEM.rejected"
          mv "loaded/$JOBNET_ITEM.part" "loaded/$JOBNET_ITEM.csv"
          wc -l "loaded/$JOBNET_ITEM".*

  reconcile:
    description: Every row that came in was either loaded or rejected.
    after: store
    exec_agent: agent2
    estimate: 2m
    command: test "$(cat "$DAY"/incoming/* | wc -l)" = "$(cat "$DAY"/loaded/* | wc -l)"

  report:
    after: reconcile
    exec_agent: agent3
    jobs:
      by-store:
        env: {COLUMN: 1, REPORT: by-store}
        estimate: 8m
        command: &total |
          awk -F, -v key="$COLUMN" '{ yen[$key] += $3 } END { for (name in yen) print name "," yen[name] }' \
            "$DAY"/loaded/*.csv | sort | tee "$DAY/reports/$REPORT.csv"
      by-product:
        env: {COLUMN: 2, REPORT: by-product}
        estimate: 12m
        command: *total

  archive:
    after: report
    exec_agent: agent3
    estimate: 5m
    command: |
      cd "$DAY"
      tar -czf sales.tar.gz incoming loaded reports
      sha256sum sales.tar.gz | tee sales.tar.gz.sha256
