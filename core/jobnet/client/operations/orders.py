"""Operations that steer a run. Only the manager changes a run, so each records an order for it to carry out."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec.structs import replace

from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.corrections import upload_correction
from jobnet.broker.stores.deploys import DeployStore
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.client.changes import Changes
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.correcting import about_a_newer_version, correct
from jobnet.client.operations.naming import RunNames, introduction
from jobnet.client.operations.records import RecordOperations
from jobnet.client.operations.submissions import SubmissionOperations
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import Done, KilledAll
from jobnet.client.waiting import patiently
from jobnet.errors import InputError, NoManager, as_input_error
from jobnet.model.messages import Answer, Correction, Order
from jobnet.model.priorities import MOST_PRIORITY
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State
from jobnet.model.variables import process_text
from jobnet.text import listed, quoted

_NO_MANAGER = "Recorded, but no manager is up. The next one to lead will carry it out, or log why it cannot."
_MOST_LISTED = 10


class OrderOperations:
    """Each operation says which run it took and what the manager did, or raises InputError with nothing changed."""

    def __init__(self, connection: Connection, records: RecordOperations, by: str) -> None:
        self._connection, self._records, self._by = connection, records, by
        self._names, self._submissions = RunNames(connection), SubmissionOperations(connection, by)

    def kill(self, run: str, path: str) -> Done:
        return self._order(Order(run, "kill", (path,) if path else ()))

    def kill_all(self, name: str) -> KilledAll:
        """Kill every live run of a name. Those in the queue go first, so that none starts as the one before it ends."""
        runs = sorted(
            self._names.find_all_live(name), key=lambda run: (run.state is not State.PENDING, -run.submitted_at)
        )
        answers = [self._send(Order(run.id, "kill"), run) for run in runs]
        ids, said = [run.id for run in runs], answers[-1]
        if len(runs) == 1:
            return KilledAll(ids[0], introduction(name, runs[0]) + said, ids)
        return KilledAll(ids[-1], f"Runs {listed(ids, _MOST_LISTED)}: {said}", ids)

    def rerun(self, run: str, paths: tuple[str, ...], all: bool, force: bool, changes: Changes | None = None) -> Done:
        if force and not paths:
            raise InputError("--force needs the path of each lost job that may run again.")
        record = self._names.find_to_change(run, "rerun")
        order, remark = Order(run, "rerun", ("", *paths) if all else paths, force, id=secrets.token_hex(12)), ""
        # Carried out at some unknown later time, a rerun would come as a surprise.
        if not self._connection.runs.manager()[0]:
            raise NoManager("No manager is up, so nothing was changed. Start one with `jobnet manager`.")
        if changes and record.set_aside:
            raise InputError(f"Run {record.id} is set aside. Take it up with a plain `jobnet rerun {record.id}` first.")
        if not record.set_aside:
            remark = self._prepare_rerun(order, record, changes)
        return self._done(order, record, remark)

    def mark(self, run: str, path: str, state: Literal["succeeded", "failed"], note: str) -> Done:
        if state not in ("succeeded", "failed"):
            raise InputError(f"A job can be marked `succeeded` or `failed`, not {quoted(state)}.")
        if not note.strip():
            raise InputError("A mark needs a note that says what you found.")
        return self._order(Order(run, "mark", (path,), state=State(state), note=_checked(note)))

    def hold(self, run: str, path: str) -> Done:
        return self._now_or_ahead(Order(run, "hold", (path,)))

    def release(self, run: str, path: str) -> Done:
        return self._now_or_ahead(Order(run, "release", (path,)))

    def skip(self, run: str, path: str, note: str) -> Done:
        return self._now_or_ahead(Order(run, "skip", (path,), note=_checked(note)))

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

    def _prepare_rerun(self, order: Order, run: RunRecord, changes: Changes | None) -> str:
        """Upload any corrected plan, and put it in the order. Returns what to add to the manager's answer."""
        broker = self._connection.broker
        stored = ScheduleStore(broker).current(run.name) if not changes or changes.latest else None
        if not changes:
            return about_a_newer_version(run, self._records.plan(run), stored) if stored else ""
        source = DeployStore(broker).source(run.name, run.version) if changes.latest and run.version else None
        deployed = source.overrides if source else {}
        plan, version, order.note = correct(run, self._records.plan(run), stored, changes, deployed)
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
        """Record the order for this run, and wait for the manager's answer."""
        # With no path there is no plan to read, so a run whose plan is damaged can be killed.
        nodes = [Snapshot(self._records, run).root.locate(path) for path in order.paths]
        paths = tuple(node.path for node in nodes)
        order = replace(order, run=run.id, paths=paths, by=self._by, id=order.id or secrets.token_hex(12))
        record = partial(self._connection.runs.order, order)
        if order.action == "kill" and not (nodes and nodes[0].kind == "job"):
            record = partial(record, nodes[0].attempt_prefix(run.id) if nodes else f"{run.id}/", run.hosts)
        until_acknowledged(record, "The command may or may not be recorded.")
        answer = patiently(lambda: self._await_answer(order, record))
        if not answer.accepted:
            raise InputError(answer.message)
        return answer.message

    def _await_answer(self, order: Order, record: Callable[[], None]) -> Answer:
        while not (answer := await_answer(self._connection.broker, order.id, 500)):
            if not self._connection.runs.manager()[0]:
                return Answer(True, _NO_MANAGER)
            record()  # Writes nothing, unless a restore has taken the order away.
        return answer


def _checked(note: str) -> str:
    with as_input_error("The note "):
        return process_text(note)
