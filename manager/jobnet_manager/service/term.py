"""A term: one unbroken spell of leading. It starts from what is stored, and any doubt about that ends it."""

import time
from collections.abc import Callable
from typing import NoReturn

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import NotLeading, Overtaken
from jobnet.broker.stores.hosts import HostStore
from jobnet.errors import BrokerAway, BrokerError
from jobnet.log import log
from jobnet.model.conditions import how_it_ended
from jobnet.model.records import ManagerSettings
from jobnet_manager.engine import Decisions, NoticeCause, RunFault
from jobnet_manager.engine.faults import describe
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties import DUTIES
from jobnet_manager.service.duties.pacing import Duty
from jobnet_manager.service.host_groups import read_host_groups
from jobnet_manager.service.intake import Intake
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.notices.announcer import Announcer
from jobnet_manager.service.notices.supervisor import Supervisor
from jobnet_manager.service.outboxes import Outboxes
from jobnet_manager.service.restores.origins import Origins
from jobnet_manager.service.restores.recovery import Recovery
from jobnet_manager.service.restores.watch import BreakWatch
from jobnet_manager.service.schedules.ticker import Ticker
from jobnet_manager.service.storing import store

# While results stream in and make nothing ready, a short pause turns many small commits into one.
_BATCH_AFTER_CYCLES, _SMALL_COMMIT, _BATCH_S = 4, 1000, 0.01
_LARGE_SEND_BYTES = 256 * 1024


class Term:
    def __init__(self, context: Context, on_begun: Callable[[], None] = lambda: None) -> None:
        """`on_begun` is called once this manager's settings are those that clients read."""
        self._on_begun = on_begun
        self._context, self._leader, self._clock = context, context.leader, context.clock
        self._loader, self._outboxes = Loader(context), Outboxes()
        self._watch, self._origins = BreakWatch(context), Origins(context.broker)
        self._recovery = Recovery(context, self._loader, self._watch)
        self._intake, self._ticker = Intake(context, self._loader, self._recovery), Ticker(context, self._loader)
        self._notice_worker = Supervisor(context.broker.address, context.options)
        self._due_duties = DUTIES
        """Those that may have more to do. They follow the next cycle, and all others wait for the next second."""
        self._quiet_cycles = 0

    def serve(self) -> NoReturn:
        """A run's fault or an overtaken commit leaves the engine unlike what is stored, so all is loaded again."""
        try:
            with self._context.lease.kept():
                while True:
                    try:
                        self._load_and_work()
                    except RunFault as fault:
                        self._loader.faults[fault.run_id] = str(fault)
                    except Overtaken:
                        log.info(
                            "An operator changed a date just as a tick or a wait used it. Loading everything again."
                        )
                    self._context.new_engine()
        finally:
            self._notice_worker.stop()

    def _load_and_work(self) -> NoReturn:
        context, config, commit = self._context, self._context.options.config, Commit(when_full=True)
        self._watch.begin()
        self._recovery.begin()
        channels, projects = list(config.channels), context.confinements
        if last := context.runs.manager()[1]:
            for freed in last.projects.keys() - projects.keys():
                log.warning("Project %s is no longer confined: this manager's file lacks it in `projects`.", freed)
        commit.settings(ManagerSettings(context.local_host, config.resources, channels, config.groups, projects))
        self._ticker.begin(commit, self._clock.now())
        self._leader.commit(commit)
        self._on_begun()
        for record in context.runs.open():
            self._loader.load(record, commit := Commit(when_full=True))
            if commit:
                self._leader.commit(commit)
        context.hosts = set(HostStore(context.broker).names())
        announcer, self._outboxes = Announcer(context.notifier, context.broker), Outboxes()
        while True:
            self._cycle(announcer)
            self._watch.look(self._clock.now())
            if context.lease.renew_if_due():
                self._due_duties = DUTIES
            if self._due_duties:
                self._do_duties()

    def _cycle(self, announcer: Announcer) -> None:
        """Read, decide and commit. What was read is deleted in the same commit, so it counts exactly once."""
        context, engine, now = self._context, self._context.engine, self._clock.now()
        times = engine.next_wake(), self._ticker.wake_at, self._watch.look_at, now + context.lease.due_in_ms
        wake_at = min(filter(None, times))
        block_ms = 0 if self._due_duties or context.verdicts.is_behind else wake_at - now
        inbound = self._leader.read(*self._outboxes.choose(context.hosts, now, block_ms))
        commit = Commit()
        engine.set_time(now := self._clock.now())
        self._intake.requests(inbound.requests, commit)
        self._intake.events(self._outboxes.take(inbound.outboxes), commit)
        self._recovery.finish_commit(now, commit)
        self._recovery.adopt_early_claims(now, commit)
        self._ticker.fire(commit, now)
        read_host_groups(context)
        decisions = engine.advance()
        self._origins.stamp(decisions, engine, self._watch.key)
        store(decisions, commit, context.options.keep_ms)
        announcer.announce(decisions, commit, now)
        if commit:
            self._leader.commit(commit)
        self._outboxes.note_use([*inbound.outboxes, *decisions.sends, *decisions.stops], now)
        self._follow_up(decisions)
        self._quiet_cycles = self._quiet_cycles + 1 if inbound.outboxes and not decisions.messages else 0
        if self._quiet_cycles > _BATCH_AFTER_CYCLES and len(commit.arguments) < _SMALL_COMMIT:
            time.sleep(_BATCH_S)

    def _follow_up(self, decisions: Decisions) -> None:
        context = self._context
        context.hosts.update(decisions.sends, decisions.stops)
        if decisions.message_bytes > _LARGE_SEND_BYTES:
            context.read_memory()
        context.verdicts.answer(decisions.questions)
        _log(decisions.notice_causes)
        for change in decisions.changed:
            if not change.is_open:
                context.engine.close(change.record.id)

    def _do_duties(self) -> None:
        context = self._context
        context.hosts = set(HostStore(context.broker).names())
        context.read_memory()
        context.verdicts.look_for_changes()
        self._notice_worker.keep_running(self._clock.now())
        due, self._due_duties = self._due_duties, []
        for duty in due:
            if commit := self._try(duty):
                self._leader.commit(commit)
                self._due_duties.append(duty)

    def _try(self, duty: Duty) -> Commit | None:
        """A duty that fails becomes a problem for `jobnet health`, and the rest go on."""
        problems, name = self._context.problems, f"duty:{duty.__name__}"
        try:
            commit = duty(self._context, self._clock.now())
        except (BrokerAway, NotLeading, RunFault):
            raise
        except Exception as error:
            if name not in problems:
                what = duty.__name__.replace("_", " ")
                cause = error if isinstance(error, BrokerError) else f"{describe(error)}. Please report this as a bug."
                problems[name] = f"The manager fails to {what}: {cause}"
                log.error("%s", problems[name])
            return None
        problems.pop(name, None)
        return commit


def _log(causes: list[NoticeCause]) -> None:
    """A run may have thousands of failures in one cycle. The first stands for them."""
    failed = set[str]()
    for cause in causes:
        run, unit = cause.run, cause.unit
        if cause.kind != "failed":
            log.info(
                "%s (%s) %s.", run.id, run.name, f"ended {run.state}" if cause.kind == "ended" else f"is {cause.kind}"
            )
        elif run.id not in failed:
            failed.add(run.id)
            log.warning("%s (%s): %s %s. %s", run.id, run.name, cause.path, how_it_ended(unit.state), unit.message)
