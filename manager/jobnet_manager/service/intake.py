"""Feeds the engine: stored runs, operators' requests and hosts' events."""

import random
from contextlib import nullcontext

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import decode_events, decode_request
from jobnet.broker.transport.connection import Entry, entry_time
from jobnet.errors import InputError
from jobnet.log import log
from jobnet.model.messages import Answer, Ended, Order, RunSubmitted, run_of
from jobnet.model.records import RunRecord
from jobnet_manager.service.context import Context

_MOST_EVENTS = 1000
_LARGE_RUN = 10_000


class Intake:
    def __init__(self, context: Context) -> None:
        self._engine, self._runs, self._lease = context.engine, context.runs, context.lease
        self._local_host = context.local_host
        self._hosts_with_garbage: set[str] = set()

    def load(self, record: RunRecord) -> None:
        """Open a stored run in the engine. A run keeps the local host of the first manager that loads it."""
        record.local_host = record.local_host or self._local_host
        with self._lease.kept() if record.job_count > _LARGE_RUN else nullcontext():
            units = {index: unit for piece in self._runs.all_units(record.id) for index, unit in piece.items()}
            self._engine.open(record, self._runs.plan(record.id), units)
        self._lease.renew_if_due()

    def requests(self, entries: list[Entry], commit: Commit) -> None:
        handled = []
        for entry in entries:
            self._note_time(entry)
            match decode_request(entry):
                case RunSubmitted(run) if record := self._runs.find(run):
                    log.info("%s (%s) was submitted by %s.", run, record.name, record.by)
                    if run not in self._engine.runs:
                        self.load(record)
                case Order(run) if self._engine.is_reopening(run):
                    break
                case Order() as order:
                    commit.answer(order.id, self._carry_out(order))
            handled.append(entry[0])
        commit.handled(Key.REQUESTS, handled)

    def events(self, outboxes: dict[str, list[Entry]], commit: Commit) -> None:
        """Up to a commit's worth. Hosts come in random order, so that a noisy one cannot starve the rest."""
        room = _MOST_EVENTS
        for host in random.sample(list(outboxes), len(outboxes)):
            handled = []
            for entry in outboxes[host]:
                if room <= 0:
                    break
                room -= self._observe(host, entry, self._note_time(entry))
                handled.append(entry[0])
            commit.handled(HostKey.OUTBOX.of(host), handled)

    def _note_time(self, entry: Entry) -> int:
        """Nothing that an entry causes may be dated before it."""
        at = self._lease.catch_up_with(entry_time(entry[0]))
        self._engine.set_time(self._lease.now())
        return at

    def _observe(self, host: str, entry: Entry, at: int) -> int:
        engine, events = self._engine, decode_events(entry)
        if events is None:
            if host not in self._hosts_with_garbage:
                self._hosts_with_garbage.add(host)
                log.warning("%s wrote something other than events to its outbox. All such is dropped.", host)
            return 1
        looked_up = set()
        for event in events:
            # A late result may be for a run that has ended, and so is no longer in memory.
            if isinstance(event, Ended) and (run := run_of(event.attempt)) not in engine.runs:
                if run not in looked_up and (record := self._runs.find(run)) and host in record.hosts:
                    self.load(record)
                looked_up.add(run)
            engine.observe(host, event, at)
        return max(1, len(events))

    def _carry_out(self, order: Order) -> Answer:
        try:
            if order.run not in self._engine.runs:
                self.load(self._runs.get(order.run))
            done = self._engine.carry_out(order)
        except InputError as error:
            log.info("%s: refused %s by %s. %s", order.run, order.action, order.by, error)
            return Answer(False, str(error))
        log.info("%s: %s by %s. %s", order.run, order.action, order.by, done)
        return Answer(True, done)
