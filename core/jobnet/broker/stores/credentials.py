"""A login for one host: a Redis user that reaches that host's keys and channels, and nothing else."""

import secrets
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from jobnet.broker.keys import FORMAT_VERSION, Key, host_prefix
from jobnet.broker.preflight import require_known_format, require_password
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.errors import BrokerError, BrokerUnfit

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
    renewed = host in hosts_with_logins(broker, [host])
    _require_saving(broker)
    # The agent would write these two itself, if its login allowed that.
    broker.call("SETNX", Key.FORMAT, FORMAT_VERSION)
    broker.call("SADD", Key.HOSTS, host)
    try:
        broker.call("ACL", "SETUSER", user, *_rules(host, broker.address.database, password))
        broker.call("CLIENT", "KILL", "USER", user)  # A connection outlives the password that opened it.
        _save_users(broker)
    except BrokerError as error:
        raise type(error)(f"{error} {host} may have no working login now. Run this command again.") from None
    return Login(host, user, broker.address.url_for(user, password), renewed)


def revoke_login(broker: Broker, host: str) -> bool:
    """Removes a host's login for good, and says whether it had one. Safe to repeat after any error."""
    if not hosts_with_logins(broker, [host]):
        return False
    user = _user_of(broker, host)
    try:
        # Saved as switched off before it is deleted, so a save that fails leaves a user for the next try to find.
        broker.call("ACL", "SETUSER", user, "reset")
        broker.call("CLIENT", "KILL", "USER", user)
        _save_users(broker)
        broker.call("ACL", "DELUSER", user)
        _save_users(broker)
    except BrokerError as error:
        raise type(error)(
            f"The removal of {host}'s login was not saved, so it may work again when the broker restarts. Check that "
            f"the broker can write to its `aclfile`, and run this command again.\n{error}"
        ) from None
    return True


def hosts_with_logins(broker: Broker, hosts: Iterable[str]) -> set[str]:
    try:
        users = set(broker.call("ACL", "USERS"))
    except Rejected as error:
        if "unknown command" in str(error):  # The broker has no ACL, and so no logins.
            return set()
        raise
    return {host for host in hosts if _user_of(broker, host).encode() in users}


def _user_of(broker: Broker, host: str) -> str:
    return f"jobnet{broker.address.database or ''}-{host}"


def _rules(host: str, database: int, password: str) -> list[str]:
    own = f"{host_prefix(host)}*"
    login = ["reset", "on", f"#{sha256(password.encode()).hexdigest()}"]
    reach = [f"~{own}", f"%R~{Key.FORMAT}", "resetchannels", f"&{own}"]
    commands = [*sorted(AGENT_COMMANDS), *([f"select|{database}"] if database else [])]
    return [*login, *reach, *(f"+{command}" for command in commands)]


def _require_saving(broker: Broker) -> None:
    """Saves the users as they are, to learn whether that works before any of them changes."""
    try:
        _save_users(broker)
    except Rejected as error:
        raise BrokerUnfit(
            f"The broker cannot save logins, and would lose this one at its next restart, so nothing was changed. "
            f"Give it an `aclfile` in a folder that it can write to.\n{error}"
        ) from None


def _save_users(broker: Broker) -> None:
    """Redis keeps its users in its `aclfile` if it has one, and else in its redis.conf."""
    try:
        broker.call("ACL", "SAVE")
    except Rejected as error:
        if "not configured to use an ACL file" not in str(error):
            raise
        broker.call("CONFIG", "REWRITE")
