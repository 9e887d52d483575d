"""The manager's reads and writes on hosts' keys, beyond sending and stopping attempts."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.json import encode

from jobnet.broker.keys import HostKey, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.credentials import hosts_named_by_logins
from jobnet.broker.transport.connection import Broker, Command
from jobnet.model.messages import Ended
from jobnet.model.states import Reason

_NO_RECORD = "Neither the broker nor its host's journal has a record of it."


def find_missing(broker: Broker, attempts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Of these attempts, by host, those that the host's keys lack. A host with unread news or stops is left out."""
    commands: list[Command] = []
    for host, ids in attempts.items():
        # The phases are read first. An attempt that ends in between then shows in the outbox.
        commands += [("HMGET", HostKey.PHASES.of(host), *ids), *_lengths(host, HostKey.OUTBOX, HostKey.STOPS)]
    replies, found = iter(broker.call_each(commands)), {}
    for (host, ids), phases, news, stops in zip(attempts.items(), replies, replies, replies, strict=True):
        missing = [attempt for attempt, phase in zip(ids, phases or [None] * len(ids), strict=True) if not phase]
        if missing and not news and not stops:
            found[host] = missing
    return found


def ask_about(commit: Commit, host: str, attempts: Sequence[str]) -> None:
    """An agent answers a stop with what its journal knows. An attempt that it has never had ends `lost`."""
    ends = [Ended(attempt, "lost", Reason.PROCESS_GONE, _NO_RECORD) for attempt in attempts]
    commit.add("XADD", HostKey.STOPS.of(host), "*", "events", encode(ends))


def attempts_of_run(broker: Broker, host: str, run: str) -> list[str]:
    """Those that are live in the host's keys."""
    if broker.call("TYPE", HostKey.PHASES.of(host)) != b"hash":  # A host may have put anything there.
        return []
    pieces, prefix = broker.scan_hash(HostKey.PHASES.of(host)), f"{run}/".encode()
    return [attempt.decode(errors="replace") for piece in pieces for attempt in piece if attempt.startswith(prefix)]


def remove_markers(broker: Broker, commit: Commit, hosts: Sequence[str], prefix: str) -> None:
    """Take down the kill markers that begin with this. It needs no plan, so it serves a run that is set aside."""
    found = broker.call_each([("SMEMBERS", HostKey.MARKERS.of(host)) for host in hosts])
    for host, markers in zip(hosts, found, strict=True):
        own = [marker for marker in markers or () if marker.startswith(prefix.encode())]
        commit.add_many("SREM", HostKey.MARKERS.of(host), own)


def find_never_served(broker: Broker, hosts: Sequence[str]) -> list[str]:
    """Those that have had neither an agent nor a login. None, if the manager may not ask about logins."""
    heard = broker.call_each([("HEXISTS", HostKey.AGENT.of(host), "heard") for host in hosts])
    silent = [host for host, was_heard in zip(hosts, heard, strict=True) if not was_heard]
    logins = hosts_named_by_logins(broker) if silent else None
    return [] if logins is None else sorted(set(silent) - logins)


def find_forgettable(broker: Broker, hosts: Collection[str]) -> list[str]:
    """Those whose outboxes the manager has emptied."""
    lengths = broker.call_each([command for host in hosts for command in _lengths(host, HostKey.OUTBOX)])
    return [host for host, length in zip(hosts, lengths, strict=True) if not length]


def forget_host(commit: Commit, host: str, last_heard: bytes) -> None:
    """Delete the host's keys, unless its agent has been heard since."""
    commit.add("forget_host", host_prefix(host), host, last_heard)


def _lengths(host: str, *streams: HostKey) -> list[Command]:
    return [("XLEN", stream.of(host)) for stream in streams]
