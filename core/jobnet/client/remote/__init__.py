"""The second way to a cluster: its operations, called over HTTP on `jobnet web`, with a token and no broker.

- `logins.py` decides whether a client goes this way, and to which server. Every client imports it.
- `wire.py` is what client and server agree on. It takes each operation's types from the operation itself.
- `server.py` speaks HTTP, and `operations.py` makes that look like `Operations`. Only these two need httpx.
"""
