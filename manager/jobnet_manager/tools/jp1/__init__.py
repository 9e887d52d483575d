"""From JP1/AJS3 unit definitions to jobnet files. What would only be approximated is marked, never guessed.

`importer` runs the steps: `decoding` makes text of bytes, `parsing` a tree of `Jp1Unit`s, `jobnets` a tree of `Entry`s,
and `writing` YAML. Every key is read through a `UnitReader`, which marks those that nobody took. To carry over a new
key, take it in `jobs` (a job's), `jobnets` (a jobnet's) or `schedules`.
"""
