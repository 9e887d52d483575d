"""An agent's life: taking its state folder and its host's name, waiting out the broker, and stopping."""

import logging
import os
import signal
import socket
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from jobnet.broker.agent.session import NameTaken, Seat, Stale
from jobnet.broker.preflight import require_known_format, require_password
from jobnet.broker.transport.connection import Broker, Rejected
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, BrokerError, InputError, JobnetError
from jobnet.files.agent_file import AgentFile
from jobnet_agent import output_server, retention
from jobnet_agent.attachment import Attachment, Parts
from jobnet_agent.file_watch import FileWatch
from jobnet_agent.journal import Journal
from jobnet_agent.keeper.procfs import boot_id
from jobnet_agent.keeper_client import KeeperClient
from jobnet_agent.state_folder import StateFolder, try_lock
from jobnet_agent.wakeup import Wakeup

log = logging.getLogger("jobnet")
NAME_WAIT_S = 30


class _Stopped(Exception):
    pass


class _KeeperDied(Exception):
    pass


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
        config = read_config()
        try:
            journal, self._identity = self._open_folder()
            keeper = KeeperClient(folder, throwaway)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot use the state folder {folder.path}: {error}.") from None
        wakeup = Wakeup(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._parts = Parts(Seat(broker, host), journal, keeper, FileWatch(wakeup.wake), wakeup, config)

    def run(self) -> None:
        with suppress(_Stopped):
            while True:
                self._serve_until_interrupted()
        # The name goes last, so that no other agent serves the host while this one can still start a job.
        keeper = self._parts.keeper
        keeper.link.close()
        if self._throwaway:
            keeper.wait()
        if self._has_served:
            with suppress(BrokerError):
                self._parts.seat.leave()
        log.info("Stopped. Running jobs go on, and the next agent on this state folder takes them over.")

    def _open_folder(self) -> tuple[Journal, str]:
        folder, give_up = self._folder, time.monotonic() + NAME_WAIT_S
        folder.prepare()
        while (lock := try_lock(folder.agent_lock)) is None:
            if time.monotonic() > give_up:
                holder = folder.agent_lock.read_text(errors="replace") or "another agent"
                raise NameTaken(self._host, holder)
            time.sleep(0.05)
        with suppress(OSError):  # Only for the message above, and no cause to stop on a full disk.
            os.ftruncate(lock, os.write(lock, os.fsencode(self._description)))
        journal = Journal(folder.journal)
        folder_id = journal.create(self._host)
        if journal.host() != self._host:
            raise InputError(f"The state folder {folder.path} belongs to host {journal.host()}. Pass another.")
        # A copy of the folder, or the same one after a reboot, cannot know what was about to start.
        return journal, f"{folder_id}:{folder.journal.stat().st_ino}:{boot_id()}"

    def _serve_until_interrupted(self) -> None:
        try:
            attachment = self._attach()
            try:
                self._serve(attachment)
            except Rejected as error:
                log.warning("%s", error)  # If it lasts, attaching again ends the agent with this error.
                self._pause(RETRY_S)
            finally:
                attachment.close()
        except Stale:
            log.info("Checking the broker's slots against the journal again.")
        except BrokerAway as error:
            self._outage.began(error)
            with suppress(_KeeperDied):
                self._pause(RETRY_S)
        except _KeeperDied:
            pass

    def _attach(self) -> Attachment:
        parts = self._parts
        if not parts.keeper.link.is_open:
            log.warning("The keeper died (status %s), and its jobs' exit codes with it.", parts.keeper.wait())
            parts.keeper = KeeperClient(self._folder, self._throwaway)
        while not parts.keeper.is_ready:
            self._wait(1)
        require_password(self._broker)
        require_known_format(self._broker)
        self._take_name()
        attachment = Attachment(parts)
        self._outage.ended()
        if not self._has_served:
            self._has_served = True
            log.info("Serving host %s through %s.", self._host, self._broker.address)
            if parts.keeper.running:
                log.info("Jobs taken over: %d.", len(parts.keeper.running))
        return attachment

    def _take_name(self) -> None:
        give_up = None
        while True:
            try:
                self._parts.seat.attach(self._identity, self._description, self._parts.keeper.running)
                break
            except NameTaken as error:
                if give_up is None:
                    give_up = time.monotonic() + NAME_WAIT_S
                    log.warning("%s Waiting up to %d s for the name.", error, NAME_WAIT_S)
                if time.monotonic() > give_up:
                    raise
                self._pause(RETRY_S)
        self._start_side_duties()

    def _start_side_duties(self) -> None:
        duties = {
            "output": lambda: output_server.serve_forever(self._broker, self._host, self._folder),
            "retention": lambda: retention.sweep_forever(self._parts.seat, self._folder),
        }
        for name in duties.keys() - {thread.name for thread in threading.enumerate()}:
            threading.Thread(target=duties[name], name=name, daemon=True).start()

    def _serve(self, attachment: Attachment) -> None:
        signals = self._parts.wakeup.signals
        while True:
            self._wait(attachment.idle_s())
            if signal.SIGHUP in signals:
                signals.discard(signal.SIGHUP)
                self._reload(attachment)
            attachment.step()

    def _reload(self, attachment: Attachment) -> None:
        try:
            self._parts.config = self._read_config()
        except JobnetError as error:
            log.error("The configuration stays as it was. %s", error)
            return
        attachment.configure()
        log.info("Read the configuration again.")

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._wait(left)

    def _wait(self, seconds: float) -> None:
        keeper, wakeup = self._parts.keeper, self._parts.wakeup
        if wakeup.wait(keeper.link, seconds):
            keeper.listen()
        if signal.SIGTERM in wakeup.signals or signal.SIGINT in wakeup.signals:
            raise _Stopped
        if not keeper.link.is_open:
            raise _KeeperDied
