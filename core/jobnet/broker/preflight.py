"""What a broker must be before anything is entrusted to it."""

from contextlib import closing

from jobnet.broker.keys import FORMAT_VERSION, Key
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.errors import BrokerAway, BrokerUnfit
from jobnet.text import printable

DURABLE = {
    "maxmemory-policy": "noeviction",
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "replica-read-only": "yes",  # What is written to a replica is dropped when it next copies its primary.
}
"""The settings under which Redis keeps every write that it has acknowledged."""
MIGRATING = ">"
"""While a migration is under way, the format key reads like `1>2`."""
_OR_ALLOW = "For a throwaway or managed broker, pass --allow-volatile-broker."


def stored_format(broker: Broker, known: int = FORMAT_VERSION) -> int:
    """The last format that the keys were wholly in. Raises if a newer jobnet has written them."""
    found = (broker.call("GET", Key.FORMAT) or b"%d" % known).decode(errors="replace")
    before, _, after = found.partition(MIGRATING)
    if not {before, after or before} <= {str(version) for version in range(1, known + 1)}:
        raise BrokerUnfit(
            f"The broker at {broker.address} holds data in format {printable(after or before)}, "
            f"and this jobnet knows only up to format {known}. Nothing was changed. Upgrade jobnet here."
        )
    return int(before)


def require_known_format(broker: Broker, known: int = FORMAT_VERSION) -> None:
    if (found := stored_format(broker, known)) < known:
        raise BrokerAway(
            f"The broker at {broker.address} is still in format {found}. The first manager of this version to lead "
            f"migrates it to format {known}: upgrade and restart every manager."
        )


def require_password(broker: Broker) -> None:
    """Whoever can write to the broker can run commands on every host."""
    address = broker.address
    if not address.is_tcp:
        return
    anonymous = {key: value for key, value in address.options.items() if key not in ("username", "password")}
    with closing(Broker(Address("", anonymous))) as stranger:
        try:
            stranger.call("PING")
        except Rejected:
            return
    raise BrokerUnfit(
        f"The broker at {address} answers without a password, so anyone who reaches it could run commands on "
        "every host. Give its default user a password (requirepass), and put that in the URL."
    )


def require_durability(broker: Broker) -> None:
    """One round trip, so that a manager can keep asking: CONFIG SET changes a setting without a restart."""
    try:
        replies = broker.call_each([("CONFIG", "GET", name) for name in DURABLE])
    except Rejected:
        broker.call("EXISTS", Key.LEADER)  # A wrong password, or a host's login, must not pass for hidden settings.
        raise BrokerUnfit(
            f"The broker at {broker.address} hides its settings (CONFIG GET), so it may forget runs. {_OR_ALLOW}"
        ) from None
    found = {name: reply[1].decode() if reply else "none" for name, reply in zip(DURABLE, replies, strict=True)}
    if wrong := [f"`{name} {value}` (it has {found[name]})" for name, value in DURABLE.items() if found[name] != value]:
        raise BrokerUnfit(
            f"The broker at {broker.address} would forget runs. Its redis.conf needs {', '.join(wrong)}. {_OR_ALLOW}"
        )
