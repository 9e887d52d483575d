"""Looks for the files of `wait_for` with `file` or `glob`, from threads, because a look at a network disk can hang.

One thread looks at all the files in turn, through a `LookProcess`. If a look hangs, the two are left to it and new ones
take the rest. Only a few are left on any one mount: after that, its files are not looked at until it answers.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model.messages import Attempt, Ended
from jobnet.model.states import Reason
from jobnet.model.variables import fill_in_host_values
from jobnet_agent.keeper.launcher import NotAllowed
from jobnet_agent.rules.file_wait import FileWait
from jobnet_agent.service.clocks import broker_ahead_ms
from jobnet_agent.service.environment import host_environment
from jobnet_agent.service.look_process import Look, LookProcess
from jobnet_agent.service.mounts import mount_of
from jobnet_agent.service.threads import keep_running

MOST_HUNG_ON_A_MOUNT = 3
_POLL_S = 0.5
_HUNG_S = 1.0
_FILES_A_SECOND = 10_000


@dataclass
class _Watch:
    wait: FileWait
    folder: bytes
    path: bytes
    """In UTF-8 whatever the agent's locale, as a command is."""
    rests_until: float = 0.0


class _Looker(threading.Thread):
    """Takes watches from a queue and looks at their files, until the queue is empty or it is left behind."""

    def __init__(self, queue: deque[_Watch], look: Callable[[_Watch, "_Looker"], None], process: LookProcess) -> None:
        super().__init__(name="file look", daemon=True)
        self._queue, self._look, self.process = queue, look, process
        self.at = (b"/", time.monotonic())
        """The path that it is looking at, and since when."""
        self.hung_on: bytes | None = None
        """The mount on which it was left behind."""
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while not self.hung_on:
                self._look(self._queue.popleft(), self)
        except IndexError:
            pass
        except Exception as error:
            self.error = error

    def arrive_at(self, path: bytes) -> None:
        self.at = path, time.monotonic()


class FileWatch:
    def __init__(self, wake: Callable[[], None], broker_time: Callable[[], int]) -> None:
        self._wake, self._broker_time = wake, broker_time
        self._watches: dict[str, _Watch] = {}
        self._any = threading.Event()
        self._ended: deque[Ended] = deque()
        self._process: LookProcess | None = None
        """For the next look. There is none while nothing is watched."""
        self._hung: list[_Looker] = []
        self._avoided: tuple[bytes, ...] = ()
        """The paths, each with a slash after it, under which a look would hang."""
        keep_running("file watch", self._work)

    def watch(self, attempt: Attempt) -> None:
        try:
            folder, path = _on_this_host(attempt.workdir, attempt), _on_this_host(attempt.awaited, attempt)
        except ValueError as error:
            self._refuse(attempt, error)
        else:
            self._watches[attempt.id] = _Watch(FileWait(attempt), folder, path)
            self._any.set()

    def forget(self, attempt_id: str) -> None:
        self._watches.pop(attempt_id, None)

    def forget_all(self) -> None:
        self._watches.clear()

    def take_ended(self) -> list[Ended]:
        """The waits whose files have settled, and those whose path has no meaning here."""
        return [self._ended.popleft() for _ in range(len(self._ended))]

    def _work(self) -> None:
        while True:
            self._any.clear()
            while self._watches:
                self._look_at_all()
                time.sleep(_POLL_S)
            self._close_process()
            self._avoid_what_hangs()
            self._any.wait(_POLL_S if self._hung else None)

    def _close_process(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _look_at_all(self) -> None:
        watches, now = list(self._watches.copy().values()), time.monotonic()
        if undated := [watch.wait for watch in watches if watch.wait.began_ms is None]:
            with suppress(BrokerError):
                ahead_ms = broker_ahead_ms(self._broker_time)
                for wait in undated:
                    wait.began_ms = wait.attempt.new_since - ahead_ms
        queue = deque(watch for watch in watches if watch.wait.began_ms is not None and now >= watch.rests_until)
        while queue:
            self._avoid_what_hangs()
            self._process = self._process or LookProcess(host_environment())
            (looker := _Looker(queue, self._look, self._process)).start()
            while looker.is_alive() and time.monotonic() - looker.at[1] < _HUNG_S:
                looker.join(_HUNG_S / 4)
            if looker.error:
                self._close_process()
                raise looker.error
            if looker.is_alive():
                looker.hung_on = mount_of(looker.at[0])
                self._hung.append(looker)
                self._process = None

    def _avoid_what_hangs(self) -> None:
        for looker in [looker for looker in self._hung if not looker.is_alive()]:
            self._hung.remove(looker)
            looker.process.close()
        mounts = [looker.hung_on for looker in self._hung if looker.hung_on]
        given_up = {mount for mount in mounts if mounts.count(mount) >= MOST_HUNG_ON_A_MOUNT}
        avoided = {path + b"/" for path in given_up.union(looker.at[0] for looker in self._hung)}
        for path in avoided.difference(self._avoided):
            log.warning(
                "%s does not answer. Waits for files there go on when it does.", path[:-1].decode(errors="replace")
            )
        self._avoided = tuple(avoided)

    def _look(self, watch: _Watch, looker: _Looker) -> None:
        wait, attempt, at = watch.wait, watch.wait.attempt, time.monotonic()
        wanted = watch.folder, watch.path, bool(attempt.wait_glob), wait.may_be_written(at)
        try:
            found = looker.process.look(Look(*wanted, self._avoided, attempt.user, attempt.accounts), looker.arrive_at)
        except ValueError as error:
            if self._watches.pop(attempt.id, None):
                self._refuse(attempt, error)
            return
        if not found:
            return
        seen, being_written = found
        wait.see(seen, time.monotonic())
        watch.rests_until = at + len(seen) / _FILES_A_SECOND
        if (ended := wait.end(at, being_written)) and self._watches.pop(ended.attempt, None):
            self._end(ended)

    def _refuse(self, attempt: Attempt, error: ValueError) -> None:
        reason = Reason.NOT_ALLOWED if isinstance(error, NotAllowed) else Reason.SPAWN_ERROR
        self._end(Ended(attempt.id, "failed_to_start", reason, str(error)[:2000]))

    def _end(self, ended: Ended) -> None:
        self._ended.append(ended)
        self._wake()


def _on_this_host(text: str, attempt: Attempt) -> bytes:
    """A path's bytes, with the host's variables filled in. A wait with a `user` gets none of the agent's."""
    given = host_environment() if "\0" in text and not attempt.user else {}
    own = {name: os.fsencode(value).decode(errors="surrogateescape") for name, value in given.items()}
    return fill_in_host_values(text, own).encode(errors="surrogateescape")
