"""The one reading of a host's `agent` hash. The host may have written anything there."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from jobnet.broker.keys import FORMAT_VERSION, HostKey
from jobnet.broker.transport.connection import Broker, Command, as_ms
from jobnet.text import printable

ONLINE_MS = 10_000
FIELDS = ("heard", "left", "joining", "drained", "undrained_at", "trouble", "warning", "format", "holder")
_MOST_TEXT = 1000
_OLD_AGENT = (
    "Its agent is from an earlier release, and gets no new job. Install this release there to upgrade its agent."
)


class Heartbeat(NamedTuple):
    """When a host's agent last took a turn, and what it said. A time that is unknown or from the future is 0."""

    heard: bytes
    """Exactly as stored, so that giving up can check that it has not changed."""
    heard_at: int
    silent_ms: int | None
    """None if no agent has been heard. For a stamp from the future, the least that makes a host offline."""
    online: bool
    drained: bool
    undrained_at: int
    trouble: str | None
    warning: str | None
    needs_upgrade: bool
    """Its last agent was of an older format, and so can take no new job."""
    holder: str | None


def read_heartbeats(broker: Broker, hosts: Collection[str], now: int) -> dict[str, Heartbeat]:
    """Just after a jump of the broker's clock `now` differs from it, so the future lies beyond both."""
    if not hosts:
        return {}
    reads: list[Command] = [("HMGET", HostKey.AGENT.of(host), *FIELDS) for host in hosts]
    *found, time = broker.call_each([*reads, ("TIME",)])
    return {
        host: parse_heartbeat(fields or [None] * len(FIELDS), now, max(now, as_ms(time)))
        for host, fields in zip(hosts, found, strict=True)
    }


def parse_heartbeat(fields: Sequence[bytes | None], now: int, latest: int) -> Heartbeat:
    """A stamp well after `latest` was made while the broker's clock was ahead. A live agent soon replaces it."""
    heard, left, joining, drained, undrained_at, trouble, warning, version, holder = fields
    heard_at = _time(heard, latest)
    silent_ms = None if not _number(heard) else max(0, now - heard_at) if heard_at else ONLINE_MS
    return Heartbeat(
        heard=heard or b"",
        heard_at=heard_at,
        silent_ms=silent_ms,
        online=not (left or joining) and silent_ms is not None and silent_ms < ONLINE_MS,
        drained=drained == b"1",
        undrained_at=_time(undrained_at, latest),
        trouble=_OLD_AGENT if heard is not None and _number(version) != FORMAT_VERSION else _text(trouble),
        warning=_text(warning),
        needs_upgrade=heard is not None and _number(version) < FORMAT_VERSION,
        holder=_text(holder and holder[:500]),
    )


def _time(stored: bytes | None, latest: int) -> int:
    return time if (time := _number(stored)) < latest + ONLINE_MS else 0


def _number(stored: bytes | None) -> int:
    return int(stored) if stored and len(stored) < 18 and stored.isdigit() else 0


def _text(stored: bytes | None) -> str | None:
    """Cut short and made safe to show."""
    return printable(stored[:_MOST_TEXT].decode(errors="replace"))[:_MOST_TEXT] if stored else None
