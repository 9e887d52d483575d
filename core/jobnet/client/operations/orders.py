"""Operations that steer a run. Only the manager changes a run, so each records an order for it to carry out."""

from functools import partial
from typing import Literal

from msgspec.structs import replace

from jobnet.broker.stores.corrections import upload_correction
from jobnet.client.changes import Changes
from jobnet.client.operations.connection import Connection, ask_the_manager, until_acknowledged
from jobnet.client.operations.correcting import about_a_newer_version, correct
from jobnet.client.operations.naming import RunNames, introduction
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.operations.vetting import Vetting
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Done, KilledAll, RerunPreview
from jobnet.errors import InputError, NoManager, as_input_error
from jobnet.model.audit import order_id
from jobnet.model.messages import Answer, Correction, Order
from jobnet.model.priorities import MOST_PRIORITY
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State
from jobnet.model.variables import process_text
from jobnet.text import listed, quoted

ONLY_RECORDED = "Recorded, but no manager is up. The next one to lead will carry it out, or log why it cannot."
_NO_RERUN = "No manager is up, so nothing was changed. Start one with `jobnet manager`."
_MOST_LISTED = 10


class OrderOperations:
    """Each operation says which run it took and what the manager did, or raises InputError with nothing changed.

    `seen` is the unit's stamp as the caller saw it. The manager refuses the order if the unit has changed since.
    """

    def __init__(self, connection: Connection, records: RecordOperations, by: str) -> None:
        self._connection, self._records, self._by = connection, records, by
        self._names, self._submissions = RunNames(connection), SubmissionOperations(connection, by)

    def kill(self, run: str, path: str, seen: str = "") -> Done:
        return self._order(Order(run, "kill", (path,) if path else (), seen=seen))

    def kill_all(self, name: str) -> KilledAll:
        """Kill every live run of a name. Those in the queue go first, so that none starts as the one before it ends."""
        runs = sorted(
            self._names.find_all_live(name), key=lambda run: (run.state is not State.PENDING, -run.submitted_at)
        )
        answers = [self._send(Order(run.id, "kill", id=order_id(n)), run) for n, run in enumerate(runs)]
        ids, said = [run.id for run in runs], answers[-1]
        if len(runs) == 1:
            return KilledAll(ids[0], introduction(name, runs[0]) + said, ids)
        return KilledAll(ids[-1], f"Runs {listed(ids, _MOST_LISTED)}: {said}", ids)

    def rerun(
        self,
        run: str,
        paths: tuple[str, ...],
        all: bool,
        force: bool,
        changes: Changes | None = None,
        failed: bool = False,
        seen: str = "",
        most_repeats: int | None = None,
    ) -> Done:
        """With `failed`, the paths say where to look for what went wrong."""
        order = replace(_rerun_order(run, paths, all, force, failed, seen), most_repeats=most_repeats)
        return self._done(order, *self._prepare_rerun(order, changes))

    def preview_rerun(
        self,
        run: str,
        paths: tuple[str, ...],
        all: bool,
        force: bool,
        changes: Changes | None = None,
        failed: bool = False,
        seen: str = "",
    ) -> RerunPreview:
        """Ask the manager what `rerun` would do, and change nothing."""
        order = replace(_rerun_order(run, paths, all, force, failed, seen), action="preview_rerun")
        record, _ = self._prepare_rerun(order, changes)
        if (answer := self._ask(order, record)) is None:
            raise NoManager(_NO_RERUN)
        message = f"{introduction(run, record)}{answer.message} {order.note}".rstrip()
        return RerunPreview(record.id, message, answer.jobs, answer.repeats)

    def mark(self, run: str, path: str, state: Literal["succeeded", "failed"], note: str, seen: str = "") -> Done:
        if state not in ("succeeded", "failed"):
            raise InputError(f"A job can be marked `succeeded` or `failed`, not {quoted(state)}.")
        if not note.strip():
            raise InputError("A mark needs a note that says what you found.")
        order = Order(run, "mark", (path,), state=State(state), note=_checked(note), seen=seen)
        Vetting(self._connection).require_its_name(record := self._names.find_to_change(run, "mark"))
        return self._done(order, record)

    def hold(self, run: str, path: str, seen: str = "") -> Done:
        return self._now_or_ahead(Order(run, "hold", (path,), seen=seen))

    def release(self, run: str, path: str, seen: str = "") -> Done:
        return self._now_or_ahead(Order(run, "release", (path,), seen=seen))

    def skip(self, run: str, path: str, note: str, seen: str = "") -> Done:
        return self._now_or_ahead(Order(run, "skip", (path,), note=_checked(note), seen=seen))

    def priority(self, run: str, path: str, to: int) -> Done:
        if type(to) is not int or abs(to) > MOST_PRIORITY:
            raise InputError(f"A priority is a whole number from -{MOST_PRIORITY} to {MOST_PRIORITY}, not {to}.")
        return self._order(Order(run, "priority", (path,), priority=to))

    def _now_or_ahead(self, order: Order) -> Done:
        """Change the run or, for a date whose run is yet to come, have the change wait for it."""
        if self._names.dated(order.run):
            from jobnet.client.operations.dates import DateOperations  # Only this case needs the rules of schedules.

            if said := DateOperations(self._connection, self._submissions, self._by).change_ahead(order):
                return Done(None, said)
        run = self._names.find_to_change(order.run, order.action)
        try:
            return self._done(order, run)
        except InputError as error:
            if run.state in ENDED and self._names.undated(order.run):
                raise type(error)(f"{error} For a run that is to come, add its date: {run.name}@DATE.") from None
            raise

    def _prepare_rerun(self, order: Order, changes: Changes | None) -> tuple[RunRecord, str]:
        """The run, and what to add to the manager's answer."""
        run = self._names.find_to_change(order.run, "rerun")
        Vetting(self._connection).require_its_name(run)
        # Carried out at some unknown later time, a rerun would come as a surprise.
        if not self._connection.runs.manager()[0]:
            raise NoManager(_NO_RERUN)
        if changes and run.set_aside:
            raise InputError(f"Run {run.id} is set aside. Take it up with a plain `jobnet rerun {run.id}` first.")
        return run, "" if run.set_aside else self._correct(order, run, changes)

    def _correct(self, order: Order, run: RunRecord, changes: Changes | None) -> str:
        """Upload any corrected plan, and put it in the order. Returns which definition the rerun takes, in words."""
        broker, vetting = self._connection.broker, Vetting(self._connection)
        stored = self._connection.schedules.current(run.name) if not changes or changes.latest else None
        if not changes:
            return about_a_newer_version(run, self._records.plan(run), stored) if stored else ""
        vetting.require_confined(run.project)
        if changes.plan:
            vetting.require_sound(changes.plan)
        source = self._connection.deploys.source(run.name, run.version) if changes.latest and run.version else None
        deployed = source.overrides if source else {}
        plan, version, order.note = correct(run, self._records.plan(run), stored, changes, deployed)
        vetting.require_own_waits(plan)
        self._submissions.require_shared_names(plan)
        chunks = until_acknowledged(partial(upload_correction, broker, order.id, plan), "Nothing was changed.")
        order.correction = Correction(chunks, version, run.rerun_at)
        return f" {order.note}"

    def _order(self, order: Order) -> Done:
        return self._done(order, self._names.find_to_change(order.run, order.action))

    def _done(self, order: Order, run: RunRecord, remark: str = "") -> Done:
        which = introduction(order.run, run)
        try:
            return Done(run.id, which + self._send(order, run) + remark)
        except InputError as error:
            raise type(error)(f"{which}{error}") from None

    def _send(self, order: Order, run: RunRecord) -> str:
        answer = self._ask(order, run)
        return answer.message if answer else ONLY_RECORDED

    def _ask(self, order: Order, run: RunRecord) -> Answer | None:
        """Record the order for this run, and wait for the manager's answer. None if no manager is up."""
        # With no path there is no plan to read, so a run whose plan is damaged can be killed.
        nodes = [Snapshot(self._records, run).root.locate(path) for path in order.paths]
        paths = tuple(node.path for node in nodes)
        order = replace(order, run=run.id, paths=paths, by=self._by, id=order.id or order_id())
        record = partial(self._connection.runs.order, order)
        # A marker ends waiting jobs at once, so it must not go ahead of a kill that the manager may refuse.
        if order.action == "kill" and not order.seen and not (nodes and nodes[0].kind == "job"):
            record = partial(record, nodes[0].attempt_prefix(run.id) if nodes else f"{run.id}/", run.hosts)
        answer = ask_the_manager(self._connection, order.id, record, "The command may or may not be recorded.")
        if answer and not answer.accepted:
            raise answer.refusal()
        return answer


def _rerun_order(run: str, paths: tuple[str, ...], all: bool, force: bool, failed: bool, seen: str) -> Order:
    if force and not paths:
        raise InputError("--force needs the path of each lost job that may run again.")
    if failed and (all or force):
        raise InputError(f"--failed repeats only what went wrong, so it cannot go with --{'all' if all else 'force'}.")
    paths = ("", *paths) if all else paths
    if seen and len(paths) > 1:
        raise InputError("`seen` is the stamp of one unit. Name only that one.")
    if failed and "" in paths:
        paths = ()
    return Order(run, "rerun", paths, force, id=order_id(), only_failed=failed and bool(paths), seen=seen)


def _checked(note: str) -> str:
    with as_input_error("The note "):
        return process_text(note)
