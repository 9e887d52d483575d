"""A login for one host: a Redis user that reaches that host's keys and channels, and nothing else.

Redis does not replicate its users. Under Sentinel, a login is therefore made on every node and every sentinel.
"""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import sha256
from typing import NamedTuple

from jobnet.broker.keys import FORMAT_VERSION, Key, host_prefix
from jobnet.broker.preflight import require_known_format, require_password
from jobnet.broker.transport.connection import CONFIRMING_CHANNEL, Broker, Rejected
from jobnet.errors import BrokerAway, BrokerError, BrokerUnfit

# Named one by one. Even `+@all -@dangerous` would let a host list all keys and flush the scripts.
AGENT_COMMANDS = frozenset(
    {"eval", "evalsha", "ping", "time", "publish", "subscribe", "del", "exists", "get"}
    | {"hdel", "hget", "hgetall", "hincrby", "hkeys", "hmget", "hscan", "hset"}
    | {"sadd", "scard", "smembers", "srem", "sunionstore"}
    | {"xadd", "xdel", "xlen", "xread", "xtrim"}
    | {"zadd", "zcard", "zrange", "zrem"}
)


class Login(NamedTuple):
    host: str
    user: str
    url: str
    renewed: bool
    """The host had a login, whose password no longer works."""


def issue_login(broker: Broker, host: str) -> Login:
    require_password(broker)
    require_known_format(broker)
    user, password = _user_of(broker, host), secrets.token_hex(24)
    with _every_server(broker) as servers:
        renewed = any(user in _users_on(server) for server in servers)
        for server in servers:
            _require_saving(server)
        # The agent would write these two itself, if its login allowed that.
        broker.call("SETNX", Key.FORMAT, FORMAT_VERSION)
        broker.call("SADD", Key.HOSTS, host)
        try:
            for server in servers:
                _set_user(server, user, "on", f"#{sha256(password.encode()).hexdigest()}", *_rights(server, host))
        except BrokerError as error:
            raise type(error)(f"{error} {host} may have no working login now. Run this command again.") from None
    return Login(host, user, broker.address.url_for(user, password), renewed)


def revoke_login(broker: Broker, host: str) -> bool:
    """Removes a host's login for good, and says whether it had one. Safe to repeat after any error."""
    user = _user_of(broker, host)
    with _every_server(broker) as servers:
        holders = [server for server in servers if user in _users_on(server)]
        try:
            for server in holders:
                # Saved as switched off before it is deleted, so a save that fails leaves a user for the next try.
                _set_user(server, user)
                server.call("ACL", "DELUSER", user)
                _save_users(server)
        except BrokerError as error:
            raise type(error)(
                f"The removal of {host}'s login was not saved, so it may work again when the broker restarts. Check "
                f"that the broker can write to its `aclfile`, and run this command again.\n{error}"
            ) from None
    return bool(holders)


def hosts_with_logins(broker: Broker, hosts: Iterable[str]) -> set[str]:
    """Those that have one on any server."""
    with _every_server(broker) as servers:
        users = {user for server in servers for user in _users_on(server)}
    return {host for host in hosts if _user_of(broker, host) in users}


def hosts_named_by_logins(broker: Broker) -> set[str] | None:
    """Every host that has a login, or None if the broker will not say. Only the primary has to be up."""
    try:
        users, prefix = _users_on(broker), _user_of(broker, "")
    except Rejected:
        return None
    return {user.removeprefix(prefix) for user in users if re.fullmatch(f"{prefix}[a-z0-9._-]+", user)}


@contextmanager
def _every_server(broker: Broker) -> Iterator[list[Broker]]:
    """Each server that keeps its own users. Fails unless they all answer."""
    if not broker.sentinels:
        yield [broker]
        return
    address, nodes = broker.address, broker.sentinels.nodes()
    if len(nodes) < len(address.sentinels):
        raise BrokerAway(
            f"The sentinels know only {len(nodes)} of the broker's {len(address.sentinels)} nodes, and a login is kept "
            "on each, so nothing was changed. Start the others. The sentinels find a new one within 10 s."
        )
    with ExitStack() as stack:
        addresses = [*map(address.of_sentinel, address.sentinels), *map(address.of_node, nodes)]
        servers = [stack.enter_context(closing(Broker(own))) for own in addresses]
        try:
            for server in servers:
                server.call("PING")
        except BrokerError as error:
            raise type(error)(
                f"A login is kept on every node and sentinel, so nothing was changed. Bring this one back, or replace "
                f"its machine, and run the command again.\n{error}"
            ) from None
        yield servers


def _users_on(server: Broker) -> set[str]:
    try:
        return {user.decode(errors="replace") for user in server.call("ACL", "USERS")}
    except Rejected as error:
        if "unknown command" in str(error):  # The broker has no ACL, and so no logins.
            return set()
        raise


def _user_of(broker: Broker, host: str) -> str:
    return f"jobnet{broker.address.database or ''}-{host}"


def _set_user(server: Broker, user: str, *rules: str) -> None:
    server.call("ACL", "SETUSER", user, "reset", *rules)
    server.call("CLIENT", "KILL", "USER", user)  # A connection outlives the password that opened it.
    _save_users(server)


def _rights(server: Broker, host: str) -> list[str]:
    if server.address.kind == "sentinel":  # To ask, but never to order a failover.
        return ["resetchannels", "+sentinel|master", "+sentinel|replicas"]
    own, database = f"{host_prefix(host)}*", server.address.database
    confirming = ["+wait", f"&{CONFIRMING_CHANNEL}"] if server.address.kind == "node" else []
    reach = [f"~{own}", f"%R~{Key.FORMAT}", "resetchannels", f"&{own}"]
    commands = [*sorted(AGENT_COMMANDS), *([f"select|{database}"] if database else [])]
    return [*reach, *confirming, *(f"+{command}" for command in commands)]


def _require_saving(server: Broker) -> None:
    """Saves the users as they are, to learn whether that works before any of them changes."""
    try:
        _save_users(server)
    except Rejected as error:
        raise BrokerUnfit(
            f"The {server.address.kind} cannot save logins, and would lose this one at its next restart, so nothing "
            f"was changed. Give it an `aclfile` in a folder that it can write to.\n{error}"
        ) from None


def _save_users(server: Broker) -> None:
    """Redis keeps its users in its `aclfile` if it has one, and else in its configuration file."""
    try:
        server.call("ACL", "SAVE")
    except Rejected as error:
        if "not configured to use an ACL file" not in str(error):
            raise
        server.call(*(("SENTINEL", "FLUSHCONFIG") if server.address.kind == "sentinel" else ("CONFIG", "REWRITE")))
