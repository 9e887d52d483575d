"""A term: one unbroken spell of leading. It starts from what is stored, and any doubt about that ends it."""

import time
from typing import NoReturn

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.stores.memory import read_memory
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerFull
from jobnet.log import log
from jobnet.model.conditions import how_it_ended
from jobnet.model.records import ManagerSettings
from jobnet_manager.engine import Decisions, NoticeCause
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties import DUTIES
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.intake import Intake
from jobnet_manager.service.notices.supervisor import Supervisor
from jobnet_manager.service.schedules.ticker import Ticker
from jobnet_manager.service.storing import store

# While results stream in and make nothing ready, a short pause turns many small commits into one.
_BATCH_AFTER_CYCLES, _SMALL_COMMIT, _BATCH_S = 4, 1000, 0.01


class Term:
    def __init__(self, context: Context, outage: Outage) -> None:
        self._context, self._outage = context, outage
        self._leader, self._lease, self._engine = context.leader, context.lease, context.engine
        self._intake, self._ticker = Intake(context), Ticker(context)
        self._notice_worker = Supervisor(context.broker.address, context.options)
        self._duties_at = self._lease.now()
        self._quiet_cycles = 0

    def serve(self) -> NoReturn:
        context, config, commit = self._context, self._context.options.config, Commit(when_full=True)
        commit.settings(ManagerSettings(context.local_host, config.resources, list(config.channels)))
        self._leader.commit(commit)
        for record in context.runs.open():
            self._intake.load(record)
        context.hosts = set(HostStore(context.broker).names())
        try:
            while True:
                self._cycle()
                if self._lease.renew_if_due() or self._lease.now() >= self._duties_at:
                    self._do_duties()
        finally:
            self._notice_worker.stop()

    def _cycle(self) -> None:
        """Read, decide and commit. What was read is deleted in the same commit, so it counts exactly once."""
        times = [self._engine.next_wake(), self._ticker.wake_at, self._lease.due_at, self._duties_at]
        inbound = self._leader.read(self._context.hosts, min(filter(None, times)) - self._lease.now())
        commit = Commit()
        self._engine.set_time(now := self._lease.now())
        self._intake.requests(inbound.requests, commit)
        self._intake.events(inbound.outboxes, commit)
        self._ticker.fire(commit, now)
        decisions = self._engine.advance()
        store(decisions, commit, self._context.options.keep_ms)
        self._context.notifier.post_causes(decisions.notice_causes, commit, now)
        if commit:
            self._commit(commit)
        self._follow_up(decisions)
        self._quiet_cycles = self._quiet_cycles + 1 if inbound.outboxes and not decisions.messages else 0
        if self._quiet_cycles > _BATCH_AFTER_CYCLES and len(commit.arguments) < _SMALL_COMMIT:
            time.sleep(_BATCH_S)

    def _commit(self, commit: Commit) -> None:
        """A full broker refuses a commit whole, so the same one can wait for room."""
        while True:
            try:
                self._leader.commit(commit)
                self._outage.ended()
                return
            except BrokerFull as error:
                self._outage.began(error)
                time.sleep(RETRY_S)
                if self._lease.renew_if_due():
                    self._leader.commit(expire_runs(self._context, self._lease.now(), spare=self._engine.runs))

    def _follow_up(self, decisions: Decisions) -> None:
        self._context.hosts.update(decisions.sends)
        for name, date in decisions.questions:
            if self._context.runs.any_ended_well(name, date):
                self._engine.jobnet_ended_well(name, date)
        for cause in decisions.notice_causes:
            _log(cause)
        for change in decisions.changed:
            if not change.is_open:
                self._engine.close(change.record.id)

    def _do_duties(self) -> None:
        self._context.hosts = set(HostStore(self._context.broker).names())
        self._context.memory = read_memory(self._context.broker)
        self._notice_worker.keep_running(self._lease.now())
        self._duties_at = self._lease.due_at
        for duty in DUTIES:
            if commit := duty(self._context, self._lease.now()):
                self._leader.commit(commit)
                self._duties_at = self._lease.now()


def _log(cause: NoticeCause) -> None:
    run, unit = cause.run, cause.unit
    if cause.kind == "failed":
        log.warning("%s (%s): %s %s. %s", run.id, run.name, cause.path, how_it_ended(unit.state), unit.message)
    else:
        log.info("%s (%s) %s.", run.id, run.name, "is late" if cause.kind == "late" else f"ended {run.state}")
