"""What the importers share.

An importer makes a tree of `entries` for each jobnet, with `literals` for its texts and a name from `naming`, and marks
what it could not carry over. It hands each tree to a `report`, which has `writing` turn it into YAML, and saves all.
"""
