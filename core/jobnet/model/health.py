"""What `jobnet health` says. `--json` prints these as they are, so users' scripts depend on every name."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    """Something that needs a person."""

    id: str
    """Like `host_trouble:db1`. It stays the same for as long as the problem lasts, so that it is told only once."""
    message: str
    """What is wrong, and what to do."""
    run: str | None = None
    """The run that it is about, if any."""

    @property
    def kind(self) -> str:
        return self.id.partition(":")[0]


class BrokerMemory(Struct):
    used_bytes: int | None
    """None if the broker does not say."""
    limit_bytes: int | None
    """None if it has no `maxmemory`."""
    days_until_full: float | None
    """None if it is not filling up, or if that cannot be known."""
    outlook: str
    """The same in a sentence, which says why there is no number."""


class Replica(Struct):
    address: str
    online: bool
    """False during its first copy."""
    lag_seconds: int


class Failover(Struct):
    """A broker under Sentinel."""

    primary: str
    sentinels: dict[str, bool]
    """Whether each answers, by its address."""


class Health(Struct):
    ok: bool
    problems: list[Problem]
    manager: str | None
    """The one that leads."""
    standbys: list[str]
    memory: BrokerMemory
    replicas: list[Replica] | None
    """None if the broker does not say."""
    hosts: int
    """How many have had an agent."""
    hosts_online: int
    paused: bool
    failover: Failover | None = None
    """None for one Redis."""
    stamp: str = ""
    """Give it to a resume as `seen`, to have that refused if the pause is no longer this one."""
