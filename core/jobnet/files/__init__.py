"""Users' files: jobnets, and the configuration of agents, clusters and the manager.

A jobnet's text becomes a `Plan` in four steps, which `compiler.Draft` takes in turn:

1. `syntax` turns YAML or JSON into tokens, and `document` builds mappings that remember each key's line.
   `includes` puts in the keys of included files. Every file that a key names is read through `sources`.
2. `validation` checks each unit against its pydantic model in `jobnet_file`, whose kinds of value are in `fields`.
3. `steps` copies each unit into a `Step`, and `dependencies` turns the names in `after` into positions.
   `commands` gives each job the `shell`, `nice`, `priority` and `secrets` that it inherits.
4. `references` checks that every `${NAME}` will have a value, and `unreplaced` finds what only looks like a reference.
   `item_sources` checks that a `for_each` over an output has one job to write it.

Every step adds what it finds wrong to one `Problems`, so the user hears of all of it at once, with lines. The other
kinds of file (`agent_file`, `manager_file`, `cluster_file`) need only the first two steps, through `validation.load`.
`folder` picks the jobnets out of a folder, and checks what lies between them.

A new key is a field of a model, whose docstring `jobnet schema` shows in editors. For a unit's key that is `UnitKeys`;
add a field to `Step` in `model/plan.py` too, and copy it in `steps._copy_own`. A key of the root alone goes in
`JobnetFile` and `Plan`, and one that both may have in `_SharedKeys` and `steps.copy_shared`.
"""
