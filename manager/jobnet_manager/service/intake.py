"""Feeds the engine: operators' requests and hosts' events."""

from collections import defaultdict
from collections.abc import Iterable

from jobnet.broker.keys import HostKey, Key, correction_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.decoding import decode_arrived, decode_events, decode_request
from jobnet.broker.manager.runs import add_to_history, replace_plan
from jobnet.broker.stores.corrections import read_correction
from jobnet.broker.stores.runs import is_stand_in
from jobnet.broker.transport.connection import Entry, entry_time
from jobnet.errors import InputError
from jobnet.log import log
from jobnet.model.claims import read_page
from jobnet.model.messages import Answer, Correction, Ended, ListPiece, Order, PausesChanged, RunSubmitted, run_of
from jobnet.model.plan import Plan
from jobnet.model.records import Action, RunRecord, UnitRecord
from jobnet.model.stamps import require_as_seen, unit_stamp
from jobnet_manager.engine import forgotten
from jobnet_manager.service import set_aside
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties.audit_trail import complete_entry
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.restores.recovery import Recovery
from jobnet_manager.service.restores.supplying import supply
from jobnet_manager.service.schedules.arrivals import take_arrivals

_MOST_EVENTS, _EVENTS_A_RUN = 1000, 10
_BYTES_AN_EVENT = 4096
"""A larger event, such as a piece of a list, counts as several."""


class Intake:
    def __init__(self, context: Context, loader: Loader, recovery: Recovery) -> None:
        self._recovery = recovery
        self._context, self._runs, self._loader = context, context.runs, loader
        self._hosts_with_garbage: set[str] = set()

    def requests(self, entries: list[Entry], commit: Commit) -> None:
        engine, handled = self._context.engine, []
        for entry in entries:
            self._note_time(entry)
            request = decode_request(entry)
            if isinstance(request, Order) and engine.is_reopening(request.run):
                break
            handled.append(entry[0])
            match request:
                case RunSubmitted(run) if record := self._runs.find(run):
                    log.info("%s (%s) was submitted by %s.", run, record.name, record.by)
                    if run not in engine.runs and run not in engine.set_aside:
                        self._loader.load(record, commit)
                case PausesChanged():
                    self._context.read_pauses()
                case Order() as order:
                    commit.answer(order.id, answer := self._answer(order, commit))
                    complete_entry(self._context, order, answer, entry_time(entry[0]), commit)
                    if order.run not in engine.runs:
                        break  # The next order would read the run's record before this commit has changed it.
        commit.handled(Key.REQUESTS, handled)

    def events(self, entries: Iterable[tuple[str, Entry]], commit: Commit) -> None:
        """Entries of hosts' outboxes, up to a commit's worth."""
        room, handled = _MOST_EVENTS, defaultdict[str, list[bytes]](list)
        for host, entry in entries:
            handled[host].append(entry[0])
            if (room := room - self._observe(host, entry, commit)) <= 0:
                break
        for host, ids in handled.items():
            commit.handled(HostKey.OUTBOX.of(host), ids)

    def _note_time(self, entry: Entry) -> int:
        """Nothing that an entry causes may be dated before it."""
        at = self._context.clock.date(entry_time(entry[0]))
        self._context.engine.set_time(self._context.clock.now())
        return at

    def _observe(self, host: str, entry: Entry, commit: Commit) -> int:
        if page := read_page(entry[1]):
            self._recovery.hear(host, page, self._note_time(entry), commit)
            return 1 + sum(_EVENTS_A_RUN + len(run.claims) for run in page.runs) + len(entry[1]) // _BYTES_AN_EVENT
        if offer := decode_arrived(entry):
            share = take_arrivals(self._context, self._loader, host, offer, self._note_time(entry), commit)
            return max(1, int(share * _MOST_EVENTS))
        engine, at, (events, has_garbage) = self._context.engine, self._note_time(entry), decode_events(entry)
        if has_garbage and host not in self._hosts_with_garbage:
            self._hosts_with_garbage.add(host)
            log.warning("%s wrote something other than events to its outbox. All such is dropped.", host)
        looked_up = set()
        for event in events:
            # A late result may be for a run that has ended, and so is no longer in memory.
            is_result = isinstance(event, Ended | ListPiece)
            if is_result and (run := run_of(event.attempt)) not in engine.runs and run not in looked_up:
                looked_up.add(run)
                if (record := self._runs.find(run)) and host in record.hosts and not record.set_aside:
                    self._loader.load(record, commit)
            engine.observe(host, event, at)
        return max(1, len(events), len(entry[1]) // _BYTES_AN_EVENT)

    def _answer(self, order: Order, commit: Commit) -> Answer:
        try:
            if order.action == "preview_rerun":
                return self._preview(order, commit)
            done = self._carry_out(order, commit)
        except InputError as error:
            log.info("%s: refused %s by %s. %s", order.run, order.action, order.by, error)
            return Answer.refusing(error)
        log.info("%s: %s by %s. %s", order.run, order.action, order.by, done)
        return Answer(True, done)

    def _load(self, run: str, commit: Commit) -> RunRecord:
        """Have the run in the engine, unless the record that this returns is set aside."""
        if loaded := self._context.engine.runs.get(run):
            return loaded.record
        if not (record := self._runs.get(run)).set_aside:
            self._loader.load(record, commit)
        return record

    def _preview(self, order: Order, commit: Commit) -> Answer:
        if (record := self._load(order.run, commit)).set_aside or record.forgotten:
            raise InputError(f"The manager cannot tell what a rerun of {record.id} would run. See `jobnet why`.")
        plan = self._take_plan(order, order.correction, commit) if order.correction else None
        outline = self._context.engine.preview_rerun(order, plan)
        return Answer(True, outline.as_foreseen(), len(outline.jobs), outline.repeats)

    def _carry_out(self, order: Order, commit: Commit) -> str:
        engine = self._context.engine
        if (record := self._load(order.run, commit)).set_aside:
            return self._carry_out_while_set_aside(order, record, commit)
        if order.correction:
            return self._correct(order, order.correction, commit)
        run = engine.runs[order.run]
        return forgotten.carry_out(run, order) if run.record.forgotten else engine.carry_out(order)

    def _take_plan(self, order: Order, correction: Correction, commit: Commit) -> Plan:
        plan = read_correction(self._context.broker, order.id, correction.chunks)
        commit.add("UNLINK", correction_key(order.id))
        if not plan:
            raise InputError("The broker no longer has the corrected definition, so nothing was changed. Try again.")
        if self._context.engine.runs[order.run].record.rerun_at != correction.rerun_at:
            raise InputError("Someone else has just rerun it, so nothing was changed. Look at it, and try again.")
        return plan

    def _correct(self, order: Order, correction: Correction, commit: Commit) -> str:
        """The commit that begins the rerun also stores its plan, so no manager can load one without the other."""
        engine, plan = self._context.engine, self._take_plan(order, correction, commit)
        if engine.runs[order.run].record.forgotten:
            done = supply(self._context, self._recovery, engine.runs[order.run], order, plan, commit)
        else:
            done = engine.carry_out(order, plan)
        engine.runs[order.run].record.version = correction.version
        replace_plan(commit, order.run, plan)
        return done

    def _carry_out_while_set_aside(self, order: Order, record: RunRecord, commit: Commit) -> str:
        """A kill needs no plan. A rerun loads the run once more, as a newer manager may be able to handle it."""
        require_as_seen(order.seen, unit_stamp(record, UnitRecord()), f"Run {record.id}", "set aside")
        may_go_on = order.action == "rerun" and not order.correction and record.id not in self._loader.faults
        if is_stand_in(record) and (order.paths or order.action != "kill"):
            raise InputError(
                f"Run {record.id} is set aside: {record.set_aside}. End it with `jobnet kill {record.id}`."
            )
        if order.paths or not (order.action == "kill" or may_go_on):
            for path in order.paths if order.action == "kill" else ():
                set_aside.take_down_markers(self._context, record, commit, path)
            raise InputError(
                f"Run {record.id} is set aside: {record.set_aside}. End it with `jobnet kill {record.id}`, or restart "
                f"or upgrade the manager and take it up again with `jobnet rerun {record.id}`."
            )
        add_to_history(commit, record.id, Action(self._context.clock.now(), order.by, order.action, id=order.id))
        if order.action == "kill":
            set_aside.kill(self._context, record, order.by, commit)
            return f"Killing {record.name}."
        set_aside.take_up(self._context, record, commit)
        self._loader.load(record, commit)
        return f"{record.name} is no longer set aside, and goes on from where it stood."
