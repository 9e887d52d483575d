"""The client's commands for runs and hosts."""

import secrets
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.hosts import HostStatus
from jobnet.client.reading import Reading
from jobnet.client.session import patiently
from jobnet.errors import BrokerFull, InputError, NoManager, NotFound, as_input_error
from jobnet.model.admission import MAX_LIMIT, Limits
from jobnet.model.messages import Answer, Order
from jobnet.model.placement import NO_CLASS, host_name
from jobnet.model.states import State
from jobnet.model.variables import process_text
from jobnet.text import listed, quoted, suggestion

_NO_MANAGER = "Recorded, but no manager is up. The next one to lead will carry it out, or log why it cannot."


class Steering(Reading):
    """A command for a run returns what the manager did, in words, or raises InputError with nothing changed."""

    def kill(self, run: str, path: str = "") -> str:
        """Returns once recorded. Each running job gets TERM, and KILL 10 s later."""
        return self._order(Order(run, "kill", (path,) if path else ()))

    def rerun(self, run: str, paths: Iterable[str] = (), *, all: bool = False, force: bool = False) -> str:
        """By default, what failed, was killed or was skipped. With paths, those units and all after them."""
        named = (paths,) if isinstance(paths, str) else tuple(paths)
        if force and not named:
            raise InputError("--force needs the path of each lost job that may run again.")
        return self._order(Order(run, "rerun", ("", *named) if all else named, force), needs_answer=True)

    def mark(self, run: str, path: str, state: Literal["succeeded", "failed"], note: str) -> str:
        """Settle an ended or lost job as you found it."""
        if state not in ("succeeded", "failed"):
            raise InputError(f"A job can be marked `succeeded` or `failed`, not {quoted(state)}.")
        if not note.strip():
            raise InputError("A mark needs a note that says what you found.")
        with as_input_error("The note "):
            process_text(note)
        return self._order(Order(run, "mark", (path,), state=State(state), note=note))

    def hold(self, run: str, path: str) -> str:
        return self._order(Order(run, "hold", (path,)))

    def release(self, run: str, path: str = "") -> str:
        return self._order(Order(run, "release", (path,)))

    def limit(
        self,
        host: str,
        class_name: str | None = None,
        *,
        max_running: int | None = None,
        max_waiting: int | None = None,
        reset: bool = False,
    ) -> HostStatus:
        """At once, and until `reset` or until that limit changes in the agent's file."""
        limits, status = Limits(max_running, max_waiting), self.host(host)
        if reset == (limits != Limits()):
            raise InputError("Give --max-running or --max-waiting to change a limit, or --reset alone to undo that.")
        for kind, value in limits._asdict().items():
            if value is not None and (type(value) is not int or not 0 <= value <= MAX_LIMIT):
                raise InputError(f"{kind} must be a whole number from 0 to {MAX_LIMIT}, not {value}.")
        name = class_name or NO_CLASS
        if (name and name not in status.classes) or not self._hosts.override(status.host, name, limits):
            fix = suggestion(name, status.classes) or " Add it to the agent's file, and send the agent SIGHUP."
            raise NotFound(f"{status.host} defines no class {quoted(name)}.{fix}")
        return self.host(host)

    def drain(self, host: str) -> HostStatus:
        """Nothing new starts there, and its unstarted jobs are not given up on, however long it is away."""
        self._hosts.set_drained(self.host(host).host, True)
        return self.host(host)

    def undrain(self, host: str) -> HostStatus:
        self._hosts.set_drained(self.host(host).host, False)
        return self.host(host)

    def host(self, host: str) -> HostStatus:
        with as_input_error():
            name = host_name(host)
        if status := self._hosts.describe(name):
            return status
        known = [status.host for status in self.hosts()]
        fix = suggestion(name, known) or (f" The hosts are {listed(known, 10)}." if known else "")
        raise NotFound(f"No agent has ever served a host named {name}.{fix}")

    def _order(self, order: Order, needs_answer: bool = False) -> str:
        snapshot = self.snapshot(order.run)
        nodes = [snapshot.root.locate(path) for path in order.paths]
        order.paths, order.by, order.id = tuple(node.path for node in nodes), self.by, secrets.token_hex(12)
        if needs_answer:  # Carried out at some unknown later time, a rerun would come as a surprise.
            self._runs.require_room()
            if not self.manager():
                raise NoManager("No manager is up, so nothing was changed. Start one with `jobnet manager`.")
        record = partial(self._runs.order, order)
        if order.action == "kill" and (group := nodes[0] if nodes else snapshot.root).kind != "job":
            record = partial(record, group.attempt_prefix(order.run), snapshot.run.hosts)
        self._until_acknowledged(record, "The command may or may not be recorded.")
        answer = patiently(lambda: self._await_answer(order, record))
        if not answer.accepted:
            raise InputError(answer.message)
        return answer.message

    def _await_answer(self, order: Order, record: Callable[[], None]) -> Answer:
        while not (answer := await_answer(self.broker, order.id, 500)):
            if not self.manager():
                return Answer(True, _NO_MANAGER)
            try:
                self._runs.require_room()
            except BrokerFull as error:
                return Answer(True, f"Recorded. {error} The manager will carry it out once there is room.")
            record()  # Writes nothing, unless a restore has taken the order away.
        return answer
