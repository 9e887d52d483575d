"""The agent's side of its keeper."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection
from itertools import islice

import msgspec

from jobnet.broker.agent.session import Stops
from jobnet.broker.keys import HostKey
from jobnet.errors import JobnetError
from jobnet.model.messages import Attempt, Ended, Running
from jobnet_agent.journal import Result
from jobnet_agent.keeper.procfs import boot_id, uptime_ms
from jobnet_agent.link import Alive, Checkpoint, Hello, Link, Order, Recall, Report, Start, Stop, Trouble
from jobnet_agent.state_folder import StateFolder

log = logging.getLogger("jobnet")


class KeeperClient:
    def __init__(self, folder: StateFolder, throwaway: bool) -> None:
        self._folder = folder
        ours, theirs = socket.socketpair()
        # The agent's own settings hold the broker's password, which no job may see.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("JOBNET_")}
        command = [sys.executable, "-P", "-m", "jobnet_agent.keeper", str(folder.path)]
        if throwaway:
            command.append("--throwaway")
        with theirs, folder.keeper_log.open("ab") as errors:
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=errors, stderr=errors, env=environment, start_new_session=True
            )
        self.link: Link[Report, Order] = Link(ours, msgspec.json.Decoder(Report))
        self.is_ready = False
        self.running: dict[str, str] = {}
        """The class of each attempt that has been started and has not ended."""
        self._unreported: dict[str, Alive | Result] = {}
        """The latest word on each attempt."""
        self._journalled: dict[HostKey, bytes] = {}

    def start(self, job: Attempt) -> None:
        self.running[job.id] = job.class_name
        self.link.send(Start(job))

    def rule_out(self, outcome: Ended) -> None:
        """Have the journal remember that it ended unstarted."""
        self.link.send(Stop(outcome))

    def settle(self, outcome: Ended) -> None:
        """End it without a process, unless the journal already knows better."""
        self.rule_out(outcome)
        self.recall([outcome.attempt])

    def recall(self, attempts: Collection[str]) -> None:
        for attempt in attempts:
            self.link.send(Recall(attempt))

    def pass_on(self, stops: Stops) -> None:
        for outcome in stops.outcomes:
            self.rule_out(outcome)
        self.link.send(Checkpoint(stops.stream, stops.entry))

    def listen(self) -> None:
        for report in self.link.receive():
            match report:
                case Result(event):
                    self.running.pop(event.attempt, None)
                    self._unreported[event.attempt] = report
                case Alive(attempt):
                    self._unreported[attempt] = report
                case Checkpoint(stream, entry):
                    self._journalled[HostKey(stream)] = entry
                case Hello(running):
                    self.running, self.is_ready = running, True
                case Trouble(message):
                    log.warning("%s", message)
        # One that is killed from outside is replaced, however early that comes.
        if not self.link.is_open and not self.is_ready and self.wait() not in (-signal.SIGKILL, -signal.SIGTERM):
            raise JobnetError(f"The keeper could not start (status {self.wait()}). See {self._folder.keeper_log}.")

    @property
    def has_news(self) -> bool:
        return bool(self._unreported or self._journalled)

    def take_news(self, most: int) -> tuple[list[Running | Ended], dict[HostKey, bytes]]:
        """If they never reach the broker, attaching again recalls them from the journal."""
        reports = [self._unreported.pop(attempt) for attempt in list(islice(self._unreported, most))]
        journalled, self._journalled = self._journalled, {}
        return [_as_event(report) for report in reports], journalled

    def forget_checkpoints(self) -> None:
        self._journalled.clear()

    def wait(self) -> int:
        return self._process.wait()


def _as_event(report: Alive | Result) -> Running | Ended:
    if isinstance(report, Alive):
        return Running(report.attempt, report.pid)
    ago_ms = uptime_ms() - report.uptime_ms if report.boot == boot_id() else int((time.time() - report.at) * 1000)
    report.event.ago_ms = min(max(0, ago_ms), 10**12)
    return report.event
