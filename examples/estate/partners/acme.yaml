description: Checks each file of orders that Acme uploads, and loads it with the stores' orders.
vars: {DATA: /tmp/estate}
schedule:
  on_file:
    host: shop
    glob: ${DATA}/acme/*.csv
    existing: run             # What Acme sent before the first deploy is loaded too.
    settle: 2s                # Acme uploads under another name and then renames, so a short time is safe.
  timezone: Asia/Tokyo
exec_agent: app
defaults: {timeout: 10m, estimate: 1m}
workdir: ${DATA}
jobs:
  check:
    command: head -n 1 "$JOBNET_FILE" | grep -q '^date,store,yen' || { echo "The header is wrong"; exit 1; }
  accept:
    after: check
    command: mkdir -p "inbox/$JOBNET_DATE" && mv "$JOBNET_FILE" "inbox/$JOBNET_DATE/acme-$JOBNET_RUN.csv"
  load:
    after: accept
    include: ../_shared/load.yaml
    with: {DB: sales.db, FILES: "inbox/${JOBNET_DATE}/acme-${JOBNET_RUN}.csv", TABLE: orders}
