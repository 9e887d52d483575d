"""Operations that steer a run. Only the manager changes a run, so each records an order for it to carry out."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Literal

from jobnet.broker.stores.answers import await_answer
from jobnet.client.operations.connection import Connection, until_acknowledged
from jobnet.client.operations.records import RecordOperations
from jobnet.client.snapshot import Snapshot
from jobnet.client.waiting import patiently
from jobnet.errors import InputError, NoManager, as_input_error
from jobnet.model.messages import Answer, Order
from jobnet.model.states import State
from jobnet.model.variables import process_text
from jobnet.text import quoted

_NO_MANAGER = "Recorded, but no manager is up. The next one to lead will carry it out, or log why it cannot."


class OrderOperations:
    """Each operation returns what the manager did, in words, or raises InputError with nothing changed."""

    def __init__(self, connection: Connection, records: RecordOperations, by: str) -> None:
        self._connection, self._records, self._by = connection, records, by

    def kill(self, run: str, path: str) -> str:
        return self._send(Order(run, "kill", (path,) if path else ()))

    def rerun(self, run: str, paths: tuple[str, ...], all: bool, force: bool) -> str:
        if force and not paths:
            raise InputError("--force needs the path of each lost job that may run again.")
        return self._send(Order(run, "rerun", ("", *paths) if all else paths, force), needs_answer=True)

    def mark(self, run: str, path: str, state: Literal["succeeded", "failed"], note: str) -> str:
        if state not in ("succeeded", "failed"):
            raise InputError(f"A job can be marked `succeeded` or `failed`, not {quoted(state)}.")
        if not note.strip():
            raise InputError("A mark needs a note that says what you found.")
        with as_input_error("The note "):
            process_text(note)
        return self._send(Order(run, "mark", (path,), state=State(state), note=note))

    def hold(self, run: str, path: str) -> str:
        return self._send(Order(run, "hold", (path,)))

    def release(self, run: str, path: str) -> str:
        return self._send(Order(run, "release", (path,)))

    def _send(self, order: Order, needs_answer: bool = False) -> str:
        """Record the order and wait for the manager's answer. With `needs_answer`, a manager must be up now."""
        run = self._records.run(order.run)
        nodes = [Snapshot(self._records, run).root.locate(path) for path in order.paths]  # No path, no plan to read.
        order.paths, order.by, order.id = tuple(node.path for node in nodes), self._by, secrets.token_hex(12)
        # Carried out at some unknown later time, a rerun would come as a surprise.
        if needs_answer and not self._connection.runs.manager()[0]:
            raise NoManager("No manager is up, so nothing was changed. Start one with `jobnet manager`.")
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
