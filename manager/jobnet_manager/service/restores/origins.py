"""Giving each attempt its run's origin, so that its host can bring the run back if the broker forgets it."""

import datetime
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from jobnet.broker.stores.dates import DateStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.claims import Origin
from jobnet.model.messages import run_of
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.text import printable
from jobnet_manager.engine import Decisions, Engine
from jobnet_manager.engine.state import Run

_MOST_GIVEN = 50


class _Known(NamedTuple):
    plan: Plan
    origin: Origin
    sealed: dict[str, str]
    """By host."""


class Origins:
    """An origin is made once for a run and sealed once for a host, so an attempt costs only two look-ups."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._known = WeakKeyDictionary[Run, _Known]()

    def stamp(self, decisions: Decisions, engine: Engine, key: bytes) -> None:
        for host, attempts in decisions.sends.items():
            sealed: dict[str, str] = {}
            for attempt in attempts:
                if (run := run_of(attempt.id)) not in sealed:
                    sealed[run] = self._sealed(engine.runs[run], host, key)
                attempt.origin = sealed[run]

    def _sealed(self, run: Run, host: str, key: bytes) -> str:
        known = self._known.get(run)
        if not known or known.plan is not run.plan:
            known = self._known[run] = _Known(run.plan, self._origin(run.record, run.plan), {})
        if host not in known.sealed:
            known.sealed[host] = known.origin.sealed(key, run.record.id, host)
        return known.sealed[host]

    def _origin(self, run: RunRecord, plan: Plan) -> Origin:
        origin = Origin(
            run.name, run.date, run.submitted_at, printable(run.by)[:255], run.local_host, run.project, run.key
        )
        origin.due_at, origin.backfill, origin.file = run.due_at, run.backfill, run.file
        origin.given = (plan.given or ())[:_MOST_GIVEN]
        if run.version or run.by == "schedule":
            origin.version, origin.digest = run.version, digest_of(plan)
            origin.uses_tick = run.by == "schedule" or self._date_has_fired(run)
        return origin

    def _date_has_fired(self, run: RunRecord) -> bool:
        return DateStore(self._broker).get(run.name, datetime.date.fromisoformat(run.date)).has_fired


def digest_of(plan: Plan) -> str:
    return sha256(msgspec.json.encode(plan)).hexdigest()[:16]
