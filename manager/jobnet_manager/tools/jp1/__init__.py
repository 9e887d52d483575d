"""From JP1/AJS3 unit definitions to jobnet files. What would only be approximated is marked, never guessed.

`importer` runs the steps: `decoding` makes text of bytes, `parsing` a tree of `Jp1Unit`s, `groups` finds the root
jobnets, `roots` reads how each starts, and `jobnets` makes its tree of `Entry`s. Every key is read through a
`UnitReader`, which marks those that nobody took. To carry over a new key, take it in `jobs` (a job's or any jobnet's),
`roots` (a root jobnet's) or `rules` (a schedule rule's).
"""
