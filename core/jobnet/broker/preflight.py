"""What a broker must be before anything is entrusted to it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from typing import Any

from jobnet.broker.keys import FORMAT_VERSION, Key
from jobnet.broker.transport.address import Address, Endpoint
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.broker.transport.panel import Panel, majority_of, replies_in
from jobnet.broker.transport.sentinels import Sentinels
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
_SETTINGS = [("CONFIG", "GET", name) for name in DURABLE]
MIGRATING = ">"
"""While a migration is under way, the format key reads like `1>2`."""
_GRACE_S = 0.3
"""How long an agent that attaches waits for a machine that may be gone."""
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
    if broker.sentinels:  # Whoever can command a sentinel can have it name a primary of their own.
        _require_passwords(address.of_sentinel, address.sentinels)
        _require_passwords(address.of_node, broker.sentinels.nodes())
        return
    with closing(Broker(address.without_login())) as stranger:
        try:
            stranger.call("PING")
        except Rejected:
            return
    raise _open_to_all(address)


def _require_passwords(address_of: Callable[[Endpoint], Address], servers: Collection[Endpoint]) -> None:
    with closing(Panel(lambda server: address_of(server).without_login(), Broker)) as strangers:
        for server in replies_in(strangers.ask(servers, [("PING",)], _GRACE_S)):
            raise _open_to_all(address_of(server))


def _open_to_all(address: Address) -> BrokerUnfit:
    place = " as sentinel_password" if address.kind == "sentinel" else ""
    return BrokerUnfit(
        f"{address.subject} answers without a password, so anyone who reaches it could run commands on "
        f"every host. Give its default user a password (requirepass), and put that in the URL{place}."
    )


def require_durability(broker: Broker) -> None:
    """Quick, so that a manager can keep asking: CONFIG SET changes a setting without a restart."""
    try:
        replies = broker.call_each(_SETTINGS)
    except Rejected:
        broker.call("EXISTS", Key.LEADER)  # A wrong password, or a host's login, must not pass for hidden settings.
        raise BrokerUnfit(
            f"{broker.address.subject} hides its settings (CONFIG GET), so it may forget runs. {_OR_ALLOW}"
        ) from None
    if broker.sentinels:
        flaws = [*_flaws_of_nodes(broker.address, broker.sentinels), *_flaws_of_votes(broker.address, broker.sentinels)]
    else:
        flaws = [*_flaws_of_settings(broker.address, replies)]
    if flaws:
        raise BrokerUnfit(f"{' '.join(flaws)} {_OR_ALLOW}")


def _flaws_of_settings(address: Address, replies: Sequence[Any]) -> Iterator[str]:
    found = {name: reply[1].decode() if reply else "none" for name, reply in zip(DURABLE, replies, strict=True)}
    if wrong := [f"`{name} {value}` (it has {found[name]})" for name, value in DURABLE.items() if found[name] != value]:
        yield f"{address.subject} would forget runs. Its redis.conf needs {', '.join(wrong)}."


def _flaws_of_nodes(address: Address, sentinels: Sentinels) -> Iterator[str]:
    """A node that is away is checked when it is back. It must not keep a manager from starting."""
    answers = sentinels.node_panel.ask(sentinels.nodes(), [("CONFIG", "GET", "replica-priority"), *_SETTINGS])
    yield from (str(error) for error in answers.values() if isinstance(error, BrokerUnfit))
    priorities = {}
    for node, (priority, *settings) in replies_in(answers).items():
        priorities[node] = int(priority[1])
        yield from _flaws_of_settings(address.of_node(node), settings)
    if len(set(priorities.values())) > 1 or 0 in priorities.values():
        found = ", ".join(f"{node} has {priority}" for node, priority in priorities.items())
        yield (
            "A failover could choose a replica that lacks confirmed writes. "
            f"Give every node the same `replica-priority`, and not 0 ({found})."
        )


def _flaws_of_votes(address: Address, sentinels: Sentinels) -> Iterator[str]:
    """`Sentinels` trusts that no failover begins without one of every majority that it asks."""
    named, majority = len(address.sentinels), majority_of(address.sentinels)
    for sentinel, opinion in sentinels.opinions().items():
        subject = address.of_sentinel(sentinel).subject
        if opinion.quorum < majority:
            yield (
                f"{subject} has a quorum of {opinion.quorum}, so it could replace a primary that still takes writes. "
                f"Run `SENTINEL SET {address.name} quorum {majority}` on it."
            )
        if opinion.other_sentinels >= named:
            yield (
                f"{subject} counts {opinion.other_sentinels + 1} sentinels, and the URL names {named}, so a failover "
                f"could go unseen. Name them all or, if one is gone for good, run `SENTINEL RESET {address.name}`."
            )
