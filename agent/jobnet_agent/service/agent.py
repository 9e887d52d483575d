"""An agent's life: taking its state folder and its host's name, waiting out the broker, and stopping.

The loop here only sleeps, listens and attaches again. What to do with what it hears is in `rules/attachment.py`.
"""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress

from jobnet.broker.agent.session import HostSession, NameTaken, Stale
from jobnet.broker.preflight import require_known_format, require_password
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, BrokerError
from jobnet.log import log
from jobnet_agent.keeper.procfs import uptime_ms
from jobnet_agent.link.wakeup import Wakeup
from jobnet_agent.rules.attachment import Attachment
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.service import output_server, retention, watch_process
from jobnet_agent.service.config_process import Rereading
from jobnet_agent.service.file_watch import FileWatch
from jobnet_agent.service.inbox_reader import InboxReader
from jobnet_agent.service.keeper_process import KeeperProcess
from jobnet_agent.service.no_keeper import NoKeeper
from jobnet_agent.service.open_folder import NAME_WAIT_S, OpenFolder
from jobnet_agent.service.threads import keep_running
from jobnet_agent.state.folder import StateFolder

_KEEPER_START_S = 8
_REOPEN_S = 2


class _ShutDown(Exception):
    """The agent has had TERM or INT."""


class _KeeperDied(Exception):
    """The link has closed. The next attachment starts a new keeper."""


class Agent:
    def __init__(
        self,
        broker: Broker,
        host: str,
        folder: StateFolder,
        config: HostConfig,
        read_config: Callable[[], HostConfig],
        throwaway: bool,
    ) -> None:
        """`read_config` is for SIGHUP. A `throwaway` agent's jobs are killed when it stops."""
        self._broker, self._host, self._folder = broker, host, folder
        self._rereading, self._throwaway = Rereading(read_config), throwaway
        self._description = f"process {os.getpid()} on {socket.gethostname()} with state folder {folder.path}"
        self._outage = Outage()
        self._has_served = self._must_leave = False
        self._config = config
        self._trouble = ""
        self._open = OpenFolder(folder, host, self._description)
        self._keeper = self._new_keeper()
        self._wakeup = Wakeup(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._session, self._files = HostSession(broker, host), FileWatch(self._wakeup.wake, broker.time)

    def run(self) -> None:
        with suppress(_ShutDown):
            while True:
                self._serve_until_interrupted()
        # The name goes last, so that no other agent serves the host while this one can still start a job.
        self._keeper.link.close()
        if self._throwaway and isinstance(self._keeper, KeeperProcess):
            self._keeper.wait()
        if self._has_served:
            with suppress(BrokerError):
                self._session.leave()
        log.info("Stopped. Running jobs go on, and the next agent on this state folder takes them over.")

    def _new_keeper(self) -> KeeperProcess | NoKeeper:
        self._opened_at = time.monotonic()
        if self._open.trouble:
            return NoKeeper()
        return KeeperProcess(self._folder, self._config.max_output, self._throwaway)

    def _open_again(self) -> None:
        """Begin anew with the folder, as a restarted agent would. It may have been mended, harmed or replaced."""
        identity = self._open.identity
        self._open.close()
        self._open = OpenFolder(self._folder, self._host, self._description)
        self._keeper = self._new_keeper()
        if self._open.identity != identity:
            self._must_leave = True

    def _serve_until_interrupted(self) -> None:
        try:
            attachment = self._attach()
            with closing(InboxReader(self._session, attachment.reconcile())) as inbox:
                self._log_attached()
                self._serve(attachment, inbox)
        except Stale:
            log.info("Checking the broker's slots against the journal again.")
        except BrokerAway as error:
            self._outage.began(error)
            with suppress(_KeeperDied):
                self._pause(RETRY_S)
        except _KeeperDied:
            pass

    def _attach(self) -> Attachment:
        if isinstance(self._keeper, KeeperProcess) and not self._keeper.link.is_open:
            log.warning("The keeper died (status %s), and its jobs' exit codes with it.", self._keeper.wait())
            self._open_again()
        give_up = self._opened_at + _KEEPER_START_S
        while self._keeper.link.is_open and not self._keeper.view.is_ready and time.monotonic() < give_up:
            self._wait(1)
        require_password(self._broker)
        require_known_format(self._broker)
        self._take_name()
        if self._session.went_back_to is not None:
            log.warning("The broker has lost writes. No job starts here until the manager has heard what ran.")
        self._files.forget_all()
        attachment = Attachment(self._session, self._keeper.view, self._files, self._open, uptime_ms)
        attachment.configure(self._config)
        return attachment

    def _log_attached(self) -> None:
        self._outage.ended()
        if not self._has_served:
            self._has_served = True
            keep_running("output server", lambda: output_server.serve_forever(self._broker, self._host, self._folder))
            keep_running("retention", lambda: retention.sweep_forever(self._session, self._folder, self._is_sound))
            keep_running("watches", lambda: watch_process.supervise_forever(self._broker, self._host))
            log.info("Serving host %s through %s.", self._host, self._broker.address)
            if running := self._keeper.view.running:
                log.info("Jobs taken over: %d.", len(running))

    def _take_name(self) -> None:
        if self._must_leave:  # To the broker this is now another agent, which need not wait for the last one.
            self._session.leave()
            self._must_leave = False
        give_up = None
        while True:
            try:
                running = self._keeper.view.running
                self._session.attach(self._open.identity, self._description, running, self._open.last_turn())
                break
            except NameTaken as error:
                if give_up is None:
                    give_up = time.monotonic() + NAME_WAIT_S
                    log.warning("%s Waiting up to %d s for the name.", error, NAME_WAIT_S)
                if time.monotonic() > give_up:
                    raise
                self._pause(RETRY_S)

    def _is_sound(self) -> bool:
        """Whether the journal was whole when it was opened, and has not failed a read since."""
        return not self._open.trouble

    def _serve(self, attachment: Attachment, inbox: InboxReader) -> None:
        keeper = self._keeper.view
        was_ready = keeper.is_ready
        try:
            while True:
                if not attachment.undecided:
                    inbox.read_on()
                self._wait(attachment.idle_ms() / 1000, *inbox.descriptors, *self._rereading.descriptors)
                if self._open.may_heal and time.monotonic() > self._opened_at + _REOPEN_S:
                    self._open_again()
                if self._must_leave or keeper.is_ready != was_ready:
                    raise Stale
                if signal.SIGHUP in self._wakeup.signals:
                    self._wakeup.signals.discard(signal.SIGHUP)
                    self._rereading.is_wanted = True
                if config := self._rereading.take():
                    self._config = config
                    attachment.configure(config)
                    log.info("Read the configuration again.")
                attachment.step(inbox.take(), self._files.take_ended())
                self._log_trouble(attachment.trouble)
        except Rejected as error:
            log.warning("%s", error)  # If it lasts, attaching again ends the agent with this error.
            self._pause(RETRY_S)

    def _log_trouble(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            log.warning("%s", f"This host's jobs wait. {trouble}" if trouble else "This host can start jobs again.")

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._wait(left)

    def _wait(self, seconds: float, *descriptors: int) -> None:
        keeper, wakeup = self._keeper, self._wakeup
        if wakeup.wait(keeper.link, seconds, *descriptors) and isinstance(keeper, KeeperProcess):
            keeper.listen()
        if signal.SIGTERM in wakeup.signals or signal.SIGINT in wakeup.signals:
            raise _ShutDown
        if isinstance(keeper, KeeperProcess) and not keeper.link.is_open:
            raise _KeeperDied
