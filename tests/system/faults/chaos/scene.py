"""What a trouble works with while it lasts: its own runs, its bystander, and a record of what it saw."""

import time
from contextlib import suppress
from itertools import count

from jobnet.errors import BrokerAway, NoManager, NotFound
from tests.support.waiting import PATIENCE_S
from tests.system.faults.chaos.demands import demands_of
from tests.system.faults.chaos.evidence import Episode, read_run_reports

_ENDLESS_S = 2 * PATIENCE_S
"""A trouble lasts until what it waits for has happened, so this only tells "never" from "slowly"."""


class Overdue(Exception):
    """Something did not happen for as long as the trouble lasted."""


class Spoilt(Exception):
    """A harsh fault took one of the trouble's runs or results, so the trouble proves nothing this time."""


class Scene:
    def __init__(self, rig, kind, name, sound_host, sick_host, harsh):
        self.rig, self.episode, self._harsh = rig, Episode(kind), harsh
        self.sound_host, self.sick_host = sound_host, sick_host
        """Bystanders run on the first. Troubles that stop a whole host go to the second."""
        self.folder = rig.folder / name
        self.folder.mkdir()
        self.names = (f"{name}-{number}" for number in count())
        self._gate, self._runs = name, []
        self._restores_before_kill = None
        self.hides_a_host = False
        """The sick host may not be heard while the trouble lasts, so the trouble gives way to a restore."""
        self.await_gate = f"flock --shared {rig.witness.close(name)} true"
        """Shell text that waits until `open_gate`, which comes at the trouble's end at the latest."""
        self._is_open = False

    def open_gate(self):
        if not self._is_open:
            self._is_open = True
            self.rig.witness.open(self._gate)

    def job(self, work=":", **keys):
        return {"command": self.rig.codes.command(0, work), "exit_codes": {"success": "0..0"}, **keys}

    def write(self, jobs):
        jobnet = {"name": (name := next(self.names)), "exec_agent": self.sound_host, "jobs": jobs}
        self.rig.demands[name] = demands_of(jobnet)
        return self.rig.write(jobnet, name)

    def submit(self, jobs):
        file = self.write(jobs)
        run = self.until(lambda: self.rig.client.submit(file, key=file.stem), "a run to be accepted")
        self.rig.acknowledged.add(run)
        self._runs.append(run)
        return run

    def forget_runs(self):
        """From here on, nothing that happens to them spoils the scene."""
        self._runs.clear()

    def kill(self, run, path=""):
        self._restores_before_kill = len(self.rig.restores)
        self.until(lambda: self.rig.client.kill(run, path), f"a kill of {run}/{path} to be accepted")

    def has_started(self, run, path):
        return (run, path, 1) in self.rig.codes.catch_up().started

    def await_outcome(self, run, path, *outcome):
        """`outcome` is a state and a reason. A keeper that is killed may take it away, and leave the job `lost`."""
        wanted = [outcome, *[("lost", "process_gone")] * self._harsh]

        def is_reached():
            return ((job := self.rig.client.status(run).job(path)).state, job.reason) in wanted

        self.until(is_reached, f"{run}/{path} to be {outcome[0]} ({outcome[1]})")

    def submit_bystander(self, first=":", **more):
        """Its second job is sent only once the manager has handled the result of its first."""
        return self.submit({"first": self.job(first), "second": self.job(after=["first"]), **more})

    def await_bystander(self, run):
        def has_ended():
            summary = self.rig.client.summary(run)
            if self._harsh and "lost" in summary.counts:
                raise Spoilt
            self.episode.bystanders[run] = summary.state
            return summary.has_ended

        try:
            self.until(has_ended, f"the bystander {run} to end")
        except Spoilt:
            self.episode.bystanders.pop(run, None)
            raise

    def until(self, condition, what):
        """Returns the condition's first true value."""
        deadline = time.monotonic() + _ENDLESS_S
        while time.monotonic() < deadline and not self.rig.is_closing:
            with suppress(BrokerAway, NoManager):
                try:
                    value = condition()
                except NotFound:
                    self._require_unspoilt()
                    raise
                self._require_unspoilt()
                if value:
                    return value
            time.sleep(0.1)
        raise Overdue(what)

    def _require_unspoilt(self):
        if self.hides_a_host and not all(restore.is_over for restore in self.rig.restores[-1:]):
            raise Spoilt
        if not self._harsh or not self._runs:
            return
        restores = self.rig.restores
        may_have_forgotten_kill = self._restores_before_kill not in (None, len(restores))
        if may_have_forgotten_kill or any(run in restore.runs for restore in restores for run in self._runs):
            raise Spoilt
        if any(
            record.reason == "host_unreachable" or record.reported_late
            for run in self._runs
            for _, record in read_run_reports(self.rig.client, run)
        ):
            raise Spoilt
