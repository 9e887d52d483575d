"""One unbroken spell of leading. It starts from what is stored, and any doubt about that ends it."""

import logging
import time
from collections.abc import Collection
from typing import NoReturn

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.hosts import ONLINE_MS, Hosts
from jobnet.broker.stores.notices import Notices
from jobnet.broker.stores.runs import Runs
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerFull
from jobnet.model.conditions import how_it_ended
from jobnet.model.records import ManagerSettings
from jobnet.model.states import ENDED
from jobnet_manager.engine import Decisions, Engine
from jobnet_manager.engine.decisions import RunEvent
from jobnet_manager.service.intake import Intake
from jobnet_manager.service.lease import Lease
from jobnet_manager.service.notices.notifier import Notifier
from jobnet_manager.service.notices.supervisor import Supervisor
from jobnet_manager.service.offline_hosts import tell_of_offline_hosts
from jobnet_manager.service.options import Options
from jobnet_manager.service.silent_hosts import give_up_on_silent_hosts
from jobnet_manager.service.storing import store
from jobnet_manager.service.ticker import Ticker

log = logging.getLogger("jobnet")
_MOST_EXPIRED = 200
# While results stream in and make nothing ready, a short pause turns many small commits into one.
_BATCH_AFTER_TURNS, _SMALL_COMMIT, _BATCH_S = 4, 1000, 0.01


class Term:
    def __init__(self, broker: Broker, leader: Leader, options: Options, outage: Outage, now: int) -> None:
        self._leader, self._options, self._outage = leader, options, outage
        self._runs, self._hosts = Runs(broker), Hosts(broker)
        self._lease = Lease(leader, now)
        self._engine = Engine(options.config.resources, options.known_hosts)
        self._engine.set_time(now)
        local_host = self._publish_settings().local_host
        self._intake = Intake(self._engine, self._runs, self._lease, local_host)
        self._notices, self._notifier = Notices(broker), Notifier(options)
        self._ticker = Ticker(broker, self._engine, self._notifier, local_host)
        self._notice_worker = Supervisor(broker.address, options)
        self._host_names = set(self._hosts.names())
        self._duties_at = now
        self._uneventful = 0
        for record in self._runs.open():
            self._intake.load(record)

    def serve(self) -> NoReturn:
        try:
            while True:
                self._turn()
                if self._lease.renew_if_due() or self._lease.now() >= self._duties_at:
                    self._do_duties()
        finally:
            self._notice_worker.stop()

    def _publish_settings(self) -> ManagerSettings:
        options, (_, stored) = self._options, self._runs.manager()
        local_host = options.local_host or (stored.local_host if stored else options.machine)
        settings = ManagerSettings(local_host, options.config.resources, list(options.config.channels))
        commit = Commit(when_full=True)
        commit.settings(settings)
        self._leader.commit(commit)
        return settings

    def _turn(self) -> None:
        """Read, decide and commit. What was read is deleted in the same commit, so it counts exactly once."""
        wake_at = min(
            filter(None, [self._engine.next_wake(), self._ticker.wake_at, self._lease.due_at, self._duties_at])
        )
        inbound = self._leader.read(self._host_names, wake_at - self._lease.now())
        commit = Commit()
        self._engine.set_time(now := self._lease.now())
        self._intake.requests(inbound.requests, commit)
        self._intake.events(inbound.outboxes, commit)
        self._ticker.fire(commit, now)
        decisions = self._engine.advance()
        store(decisions, commit, self._options.keep_ms)
        self._notifier.post_run_events(decisions, commit, now)
        if commit:
            self._commit(commit)
        self._follow_up(decisions)
        self._uneventful = self._uneventful + 1 if inbound.outboxes and not decisions.messages else 0
        if self._uneventful > _BATCH_AFTER_TURNS and len(commit.arguments) < _SMALL_COMMIT:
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
                    self._expire(spare=self._engine.runs.keys())

    def _follow_up(self, decisions: Decisions) -> None:
        self._host_names.update(decisions.sends)
        for name, date in decisions.questions:
            if self._runs.any_ended_well(name, date):
                self._engine.jobnet_ended_well(name, date)
        for run_event in decisions.run_events:
            _log(run_event)
        for changed in decisions.changed:
            if not changed.is_open:
                self._engine.close(changed)

    def _do_duties(self) -> None:
        """Once a second, or again at once while there is more to do than fits in one commit."""
        self._host_names = set(self._hosts.names())
        self._notice_worker.keep_running(self._lease.now())
        self._tell_of_offline_hosts()
        gave_up, expired = self._give_up(), self._expire(spare=())
        self._duties_at = self._lease.now() if gave_up or expired else self._lease.due_at

    def _tell_of_offline_hosts(self) -> None:
        now = self._lease.now()
        if self._notifier.audience("host_offline") and now - self._lease.watching_since >= ONLINE_MS:
            heartbeats, told = self._leader.heartbeats(self._host_names), self._notices.offline_hosts()
            if commit := tell_of_offline_hosts(heartbeats, told, self._notifier, self._options.host_timeout_ms, now):
                self._leader.commit(commit)

    def _give_up(self) -> bool:
        now = self._lease.now()
        if now - self._lease.watching_since < self._options.host_timeout_ms:
            return False
        heartbeats = self._leader.heartbeats([host for host, jobs in self._engine.under_way.items() if jobs])
        if commit := give_up_on_silent_hosts(self._engine, heartbeats, self._options, now):
            self._leader.commit(commit)
        return bool(commit)

    def _expire(self, spare: Collection[str]) -> bool:
        records = self._runs.ended_before(self._lease.now() - self._options.keep_ms, _MOST_EXPIRED)
        commit = Commit(when_full=True)
        for record in records:
            run = self._engine.runs.get(record.id)
            if record.id in spare or (run and run.root.record.state not in ENDED):
                continue
            if run:
                self._engine.close(run)
            commit.expire(record)
            log.info("%s (%s) expired.", record.id, record.name)
        if commit:
            self._leader.commit(commit)
        return bool(commit)


def _log(run_event: RunEvent) -> None:
    unit, run = run_event.unit, run_event.unit.run.record
    if run_event.kind == "failed":
        log.warning(
            "%s (%s): %s %s. %s", run.id, run.name, unit.path, how_it_ended(unit.record.state), unit.record.message
        )
    else:
        log.info("%s (%s) %s.", run.id, run.name, "is late" if run_event.kind == "late" else f"ended {run.state}")
