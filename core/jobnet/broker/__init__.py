"""Everything that speaks to Redis.

`keys` spells every key, and `transport` carries the calls. `stores` reads them for anyone, and makes the writes that
need no leader. `manager` and `agent` are the two services' own sides. Each atomic step is one script in `lua/`.
"""
