"""An agent's life: taking its state folder and its host's name, waiting out the broker, and stopping.

The loop here only sleeps, listens and attaches again. What to do with what it hears is in `rules/attachment.py`.
"""

import os
import signal
import socket
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from jobnet.broker.agent.session import HostSession, NameTaken, Stale
from jobnet.broker.preflight import require_known_format, require_password
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, BrokerError, InputError, JobnetError
from jobnet.files.agent_file import AgentFile
from jobnet.log import log
from jobnet_agent.keeper.procfs import boot_id, uptime_ms
from jobnet_agent.link.wakeup import Wakeup
from jobnet_agent.rules.attachment import Attachment
from jobnet_agent.service import output_server, retention
from jobnet_agent.service.file_watch import FileWatch
from jobnet_agent.service.inbox_reader import InboxReader
from jobnet_agent.service.keeper_process import KeeperProcess
from jobnet_agent.state import migrations
from jobnet_agent.state.folder import StateFolder, try_lock
from jobnet_agent.state.journal import Journal

NAME_WAIT_S = 30


class _ShutDown(Exception):
    """The agent has had TERM or INT."""


class _KeeperDied(Exception):
    """The link has closed. The next attachment starts a new keeper."""


class Agent:
    def __init__(
        self, broker: Broker, host: str, folder: StateFolder, read_config: Callable[[], AgentFile], throwaway: bool
    ) -> None:
        """A `throwaway` agent's jobs are killed when it stops."""
        self._broker, self._host, self._folder = broker, host, folder
        self._read_config, self._throwaway = read_config, throwaway
        self._description = f"process {os.getpid()} on {socket.gethostname()} with state folder {folder.path}"
        self._outage = Outage()
        self._has_served = False
        self._config = read_config()
        try:
            self._journal, self._identity = self._open_folder()
            self._keeper = KeeperProcess(folder, throwaway)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot use the state folder {folder.path}: {error}.") from None
        self._wakeup = Wakeup(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._session, self._files = HostSession(broker, host), FileWatch(self._wakeup.wake)

    def run(self) -> None:
        with suppress(_ShutDown):
            while True:
                self._serve_until_interrupted()
        # The name goes last, so that no other agent serves the host while this one can still start a job.
        self._keeper.link.close()
        if self._throwaway:
            self._keeper.wait()
        if self._has_served:
            with suppress(BrokerError):
                self._session.leave()
        log.info("Stopped. Running jobs go on, and the next agent on this state folder takes them over.")

    def _open_folder(self) -> tuple[Journal, str]:
        """Lock and migrate the state folder. Returns its journal, and the identity that the broker knows it by."""
        folder, give_up = self._folder, time.monotonic() + NAME_WAIT_S
        migrations.prepare(folder)
        while (lock := try_lock(folder.agent_lock)) is None:
            if time.monotonic() > give_up:
                holder = folder.agent_lock.read_text(errors="replace") or "another agent"
                raise NameTaken(self._host, holder)
            time.sleep(0.05)
        with suppress(OSError):  # Only for the message above, and no cause to stop on a full disk.
            os.ftruncate(lock, os.write(lock, os.fsencode(self._description)))
        migrations.migrate(folder)
        journal = Journal(folder.journal)
        folder_id = journal.create(self._host)
        if journal.host() != self._host:
            raise InputError(f"The state folder {folder.path} belongs to host {journal.host()}. Pass another.")
        # A copy of the folder, or the same one after a reboot, cannot know what was about to start.
        return journal, f"{folder_id}:{folder.journal.stat().st_ino}:{boot_id()}"

    def _serve_until_interrupted(self) -> None:
        try:
            attachment = self._attach()
            with closing(InboxReader(self._session, attachment.reconcile(), self._wakeup.wake)) as inbox:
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
        if not self._keeper.link.is_open:
            log.warning("The keeper died (status %s), and its jobs' exit codes with it.", self._keeper.wait())
            self._keeper = KeeperProcess(self._folder, self._throwaway)
        while not self._keeper.view.is_ready:
            self._wait(1)
        require_password(self._broker)
        require_known_format(self._broker)
        self._take_name()
        self._files.forget_all()
        attachment = Attachment(self._session, self._keeper.view, self._files, self._journal.known, uptime_ms)
        attachment.configure(self._config)
        return attachment

    def _log_attached(self) -> None:
        self._outage.ended()
        if not self._has_served:
            self._has_served = True
            log.info("Serving host %s through %s.", self._host, self._broker.address)
            if running := self._keeper.view.running:
                log.info("Jobs taken over: %d.", len(running))

    def _take_name(self) -> None:
        give_up = None
        while True:
            try:
                self._session.attach(self._identity, self._description, self._keeper.view.running)
                break
            except NameTaken as error:
                if give_up is None:
                    give_up = time.monotonic() + NAME_WAIT_S
                    log.warning("%s Waiting up to %d s for the name.", error, NAME_WAIT_S)
                if time.monotonic() > give_up:
                    raise
                self._pause(RETRY_S)
        self._start_threads()

    def _start_threads(self) -> None:
        loops = {
            "output": lambda: output_server.serve_forever(self._broker, self._host, self._folder),
            "retention": lambda: retention.sweep_forever(self._session, self._folder),
        }
        for name in loops.keys() - {thread.name for thread in threading.enumerate()}:
            threading.Thread(target=loops[name], name=name, daemon=True).start()

    def _serve(self, attachment: Attachment, inbox: InboxReader) -> None:
        try:
            while True:
                self._wait(attachment.idle_ms() / 1000)
                if signal.SIGHUP in self._wakeup.signals:
                    self._wakeup.signals.discard(signal.SIGHUP)
                    self._reload(attachment)
                attachment.step(inbox.take(), self._files.take_arrived())
                if not attachment.undecided:
                    inbox.read_on()
        except Rejected as error:
            log.warning("%s", error)  # If it lasts, attaching again ends the agent with this error.
            self._pause(RETRY_S)

    def _reload(self, attachment: Attachment) -> None:
        try:
            self._config = self._read_config()
        except JobnetError as error:
            log.error("The configuration stays as it was. %s", error)
            return
        attachment.configure(self._config)
        log.info("Read the configuration again.")

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._wait(left)

    def _wait(self, seconds: float) -> None:
        keeper, wakeup = self._keeper, self._wakeup
        if wakeup.wait(keeper.link, seconds):
            keeper.listen()
        if signal.SIGTERM in wakeup.signals or signal.SIGINT in wakeup.signals:
            raise _ShutDown
        if not keeper.link.is_open:
            raise _KeeperDied
