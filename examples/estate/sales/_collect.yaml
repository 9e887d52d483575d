include: ../_shared/load.yaml
with: {DB: sales.db, FILES: "inbox/${JOBNET_DATE}/*.csv", TABLE: orders}
