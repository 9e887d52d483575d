"""The stores as one caller sees them. To a limited caller, what another project has reads as if it did not exist.

Operations read through these, so that no list, error or suggestion needs a filter of its own. A run is seen by its own
project. A schedule, and the record of a name's dates, are seen by the project that has the name.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobnet.broker.keys import Key, NameKey, schedule_key
from jobnet.broker.stores.dates import Date, DateStore
from jobnet.broker.stores.deploys import DeployStore
from jobnet.broker.stores.hosts import HostStatus, HostStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.stores.schedules import Damage, ScheduleStore, StoredSchedule
from jobnet.broker.transport.connection import Broker, Command
from jobnet.model.access import WITHHELD, Caller
from jobnet.model.dates import DateRecord
from jobnet.model.deploys import Deployed, Version
from jobnet.model.messages import Order, Refusal
from jobnet.model.plan import Plan
from jobnet.model.records import ManagerSettings, RunRecord


class Stores(NamedTuple):
    runs: RunStore
    schedules: ScheduleStore
    dates: DateStore
    deploys: DeployStore
    hosts: HostStore


def stores_for(broker: Broker, caller: Caller | None = None) -> Stores:
    """With no caller, they show everything."""
    if not caller or not caller.is_limited:
        return Stores(
            RunStore(broker), ScheduleStore(broker), DateStore(broker), DeployStore(broker), HostStore(broker)
        )
    return Stores(
        _Runs(broker, caller),
        _Schedules(broker, caller),
        _Dates(broker, caller),
        _Deploys(broker, caller),
        _Hosts(broker, caller),
    )


def owner_of(broker: Broker, name: str) -> str | None:
    """The project that has a name: its schedule's, or else its newest run's, or else its removed schedule's.

    Empty if that is not known, as for what predates projects. None if the name is free, which it is only once the
    record of its dates is forgotten too.
    """
    (created_at, of_schedule), of_run = broker.call_each(
        [("HMGET", schedule_key(name), "created_at", "project"), ("GET", NameKey.PROJECT.of(name))]
    )
    if created_at or of_run:
        return bytes((of_schedule if created_at else of_run) or b"").decode()
    if run := next(RunStore(broker).newest_first(name), None):  # Earlier formats did not note it.
        return run.project
    if versions := DeployStore(broker).versions(name):
        return versions[0].project
    return "" if DateStore(broker).earliest(name) else None


def owner_of_key(broker: Broker, key: str) -> str | None:
    """The project of the run that was submitted with this key, even if it is purged. None if the key is free."""
    run = broker.call("HGET", Key.RUNS_BY_KEY, key)
    return record.project if run and (record := RunStore(broker).find_even_if_purged(run.decode())) else None


class _Limited:
    def __init__(self, broker: Broker, caller: Caller) -> None:
        self._broker, self._caller = broker, caller

    def _own_schedules(self, names: Sequence[str]) -> list[str]:
        return [name for name, its in DeployStore(self._broker).projects(names).items() if self._caller.sees(its)]


class _Runs(_Limited, RunStore):
    def records(self, runs: Sequence[str], key: Key = Key.RUNS) -> list[RunRecord]:
        return [record for record in super().records(runs, key) if self._caller.sees(record.project)]

    def plan(self, run: str) -> Plan:
        return super().plan(self.get(run).id)

    def pieces(self, run: str, plan: Plan) -> dict[str, bytes]:
        return super().pieces(self.get(run).id, plan)

    def tail(self, run: str, attempt: str) -> bytes:
        return super().tail(self.get(run).id, attempt)

    def tail_was_dropped(self, run: str, attempt: str) -> bool:
        return super().tail_was_dropped(self.get(run).id, attempt)

    def await_end(self, run: str, block_ms: int) -> RunRecord:
        return super().await_end(self.get(run).id, block_ms)

    def manager(self) -> tuple[str | None, ManagerSettings | None]:
        leader, settings = super().manager()
        if settings:
            settings.projects = {name: own for name, own in settings.projects.items() if self._caller.sees(name)}
        return leader, settings

    def ended_before(self, time: int) -> list[str]:
        ids = super().ended_before(time)
        return [record.id for at in range(0, len(ids), 500) for record in self.records(ids[at : at + 500])]

    def _read_while_kept(self, run: str, commands: Sequence[Command]) -> list[Any]:
        return super()._read_while_kept(self.get(run).id, commands)


class _Schedules(_Limited, ScheduleStore):
    def names(self) -> list[str]:
        return self._own_schedules(super().names())

    def _rows(
        self, names: Sequence[str], damage: Damage | None, *more: str
    ) -> Iterator[tuple[str, StoredSchedule, list[bytes]]]:
        return super()._rows(self._own_schedules(names), damage, *more)


class _Dates(_Limited, DateStore):
    def read(self, wanted: Sequence[tuple[str, Date]]) -> list[DateRecord]:
        own, records = self._own([name for name, _ in wanted]), super().read(wanted)
        return [record if name in own else DateRecord() for (name, _), record in zip(wanted, records, strict=True)]

    def orders_ahead(self, names: Sequence[str]) -> dict[str, dict[str, list[Order]]]:
        return super().orders_ahead(sorted(self._own(names)))

    def earliest(self, name: str) -> date | None:
        return super().earliest(name) if self._own([name]) else None

    def _own(self, names: Sequence[str]) -> set[str]:
        projects = DeployStore(self._broker).projects(list(set(names)))
        return {name for name, its in projects.items() if self._caller.sees(its or owner_of(self._broker, name))}


class _Deploys(_Limited, DeployStore):
    def projects(self, names: Sequence[str]) -> dict[str, str]:
        return {name: its if self._caller.sees(its) else "" for name, its in super().projects(names).items()}

    def deployed(self, names: Sequence[str]) -> Iterator[tuple[str, Deployed]]:
        return super().deployed(self._own_schedules(names))

    def versions(self, name: str) -> list[Version]:
        return [version for version in super().versions(name) if self._caller.sees(version.project)]


class _Hosts(_Limited, HostStore):
    """All projects share the hosts. What a host says of itself, and what it has refused, may name any job."""

    def describe_each(self, hosts: Sequence[str]) -> list[HostStatus]:
        return [replace(host, trouble=host.trouble and WITHHELD, warning=None) for host in super().describe_each(hosts)]

    def refusal_counts(self) -> dict[tuple[str, ...], int]:
        """They are not counted by project."""
        return {}

    def recent_refusals(self, host: str | None = None) -> list[Refusal]:
        refusals = super().recent_refusals(host)
        own = {run.id for run in _Runs(self._broker, self._caller).records(list({one.run for one in refusals}))}
        return [refusal for refusal in refusals if refusal.run in own]
