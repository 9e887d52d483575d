"""One watch at work: it looks, offers what has settled, and keeps the broker's memory of files in step with them.

Each has a thread and a connection of its own. So a mount that hangs holds up only the watches on it, and each hears
of every break in the connection, after which the broker may have been restored.
"""

import threading
import time
from contextlib import suppress

from msgspec.structs import replace

from jobnet.broker.agent.watches import WatchSession
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerError, BrokerFull
from jobnet.model.watches import MOST_OFFERED, Watch, WatchReport, path_text
from jobnet_agent.rules.watched_files import WatchedFiles
from jobnet_agent.service.clocks import broker_ahead_ms
from jobnet_agent.service.file_rights import file_rights_of
from jobnet_agent.service.folder_scan import FolderScan
from jobnet_agent.service.looking import being_written

HUNG_S = 10
_SHORTEST_REST_S, _LONGEST_REST_S, _REST_FOR_WORK = 0.5, 3, 60
_OFFERING_S, _ANSWER_S = 2, 0.02
_TIDY_S, _LEARN_ANEW_S = 30, 6 * 3600
_FILE_CLOCK_LAG_MS = 10
"""The kernel dates files by a clock that moves in steps. A file from the moment of the deploy counts as new."""


class Watcher:
    def __init__(self, broker: Broker, watch: Watch) -> None:
        self.watch, self._broker, self._session = watch, broker, WatchSession(broker, watch)
        self.stopped = threading.Event()
        self._files = WatchedFiles(watch)
        self._scan = FolderScan(watch.glob.encode(), self._is_existing, self._touch)
        self._broker_ahead_ms: int | None = None
        self._is_in_step = False
        """Whether `_files.known` is as the broker has it."""
        self._offer: tuple[bytes, list[bytes]] | None = None
        """The entry that the manager has yet to read, and its paths. There is never a second."""
        self._touching: tuple[bytes, float] | None = None
        self._report: WatchReport | None = None
        self._looked_at = self._offered_at = self._tidied_at = self._learnt_at = time.monotonic()

    def run(self) -> None:
        while not self.stopped.is_set():
            began = time.thread_time()
            try:
                has_more = self.step()
            except Exception as error:
                why = str(error) if isinstance(error, ValueError) else repr(error)
                self._touching, self._report = None, WatchReport(trouble=f"the agent fails to watch: {why}"[:1000])
                self.stopped.wait(_LONGEST_REST_S)
                self._scan = FolderScan(self.watch.glob.encode(), self._is_existing, self._touch)
                self._files, self._is_in_step = WatchedFiles(self.watch), False
                continue
            rest = min((time.thread_time() - began) * _REST_FOR_WORK, _LONGEST_REST_S)
            due_in = self._files.settling.next_due_in(self._looked_at) - (time.monotonic() - self._looked_at)
            self.stopped.wait(0 if has_more else max(_SHORTEST_REST_S, min(rest, due_in)))
        self._broker.close()

    def report(self) -> WatchReport | None:
        """None until its first look is over or hangs. Another thread calls this."""
        if (touching := self._touching) and time.monotonic() - touching[1] > HUNG_S:
            trouble = f"{path_text(touching[0])[:900]} does not answer. Check its file server."
            return replace(self._report or WatchReport(), trouble=trouble)
        return self._report

    def step(self) -> bool:
        """One look, also while the broker is away, and what follows from it. True if it should go on at once."""
        with suppress(BrokerError):
            self._get_in_step()
        if self._broker_ahead_ms is None:
            return False
        files = self._files
        self._looked_at = at = time.monotonic()
        writing = being_written(files.settling.due(at), self._touch)
        with file_rights_of(self.watch.user, self.watch.accounts):
            for path, file in self._scan.look(list(files.settling.files)):
                files.see(path, file, time.monotonic())
        self._touching, has_more = None, False
        try:
            if self._is_in_step:
                self._tidy()
                self._session.remember(files.to_ignore)
                files.learn(dict(files.to_ignore), time.monotonic())
                has_more = self._hand_over(files.settling.settled(at, writing))
        except BrokerError as error:
            self._is_in_step = isinstance(error, BrokerFull)
        self._report = files.report(self._scan.trouble, at, writing)
        return has_more

    def _get_in_step(self) -> None:
        """Also now and then, as the manager may have taken an earlier agent's offer of a file that is gone."""
        if not self._is_in_step or time.monotonic() > self._learnt_at + _LEARN_ANEW_S:
            self._broker_ahead_ms = broker_ahead_ms(self._broker.time)
            self._files.learn_anew(self._session.all_known(), time.monotonic())
            self._is_in_step, self._learnt_at = True, time.monotonic()

    def _hand_over(self, settled: list[bytes]) -> bool:
        """Offer files for a short while, after which they need another look. True if the manager took some."""
        give_up, took_some = time.monotonic() + _OFFERING_S, False
        settling = self._files.settling.files
        while time.monotonic() < give_up:
            if not self._offer:
                if not (settled := [path for path in settled if path in settling]):
                    break
                paths, self._offered_at = settled[:MOST_OFFERED], time.monotonic()
                self._offer = self._session.offer(self._files.arrivals(paths, self._offered_at)), paths
            elif self._session.is_handled(self._offer[0]):
                before = len(settling)
                self._files.learn(self._session.known(self._offer[1]), time.monotonic())
                self._offer = None
                if len(settling) == before:
                    return False
                took_some = True
            else:
                # The longer the manager has been silent, the less often it is worth asking.
                time.sleep(min(_ANSWER_S + (time.monotonic() - self._offered_at) / 10, _OFFERING_S))
        return took_some and bool(settled)

    def _tidy(self) -> None:
        if self._offer or time.monotonic() < self._tidied_at + _TIDY_S:
            return
        self._tidied_at, files = time.monotonic(), self._files
        if self._scan.sees_base:
            gone, changed = files.tidy(self._scan.has_left, self._broker.time())
            self._touching = None
            self._session.forget(gone)
            for path in gone:
                del files.known[path]
            self._session.remember(changed)
            files.learn(changed, time.monotonic())

    def _is_existing(self, path: bytes, there_since: int) -> bool:
        return self.watch.ignores(path, there_since + (self._broker_ahead_ms or 0) + _FILE_CLOCK_LAG_MS)

    def _touch(self, path: bytes) -> None:
        self._touching = path, time.monotonic()
