"""What the jobs wrote, what jobnet reported, what each restore took away, and what each trouble saw."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from jobnet.model.records import PastAttempt


class Attempt(NamedTuple):
    run: str
    path: str
    number: int

    def __str__(self):
        return f"{self.run}/{self.path}#{self.number}"


class Sighting(NamedTuple):
    attempt: Attempt
    host: str
    class_name: str
    exit_code: int | None
    """None: this is its start."""


class CodeWitness:
    """One file to which jobs append their starts and their exit codes, those that are killed too.

    A process notes its start after it began and its end before it exits, so jobs that overlap here really did.
    """

    def __init__(self, path):
        path.touch()
        self._path, self._offset, self._lock = path, 0, threading.Lock()
        self.sightings, self.exit_codes, self.started, self.running = [], {}, set(), set()

    def command(self, code, work):
        """Its output is its path and its exit code, a line each."""
        note = f'echo "$JOBNET_RUN $JOBNET_JOB $JOBNET_ATTEMPT $JOBNET_HOST $JOBNET_CLASS $1" >> {self._path}'
        end = "trap '' TERM; note $1; echo $1 >&2; exit $1"
        body = f'note; echo "$JOBNET_JOB"; {work}; end $code'
        return f"note() {{ {note}; }}; end() {{ {end}; }}; code={code}; trap 'end 143' TERM; {body}"

    def catch_up(self):
        with self._lock, self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file.read().split(b"\n")[:-1]:
                self._offset += len(line) + 1
                run, path, number, host, class_name, code = line.decode().split(" ")
                self._add(Sighting(Attempt(run, path, int(number)), host, class_name, int(code) if code else None))
        return self

    def _add(self, sighting):
        self.sightings.append(sighting)
        self.started.add(sighting.attempt)
        if sighting.exit_code is None:
            self.running.add(sighting.attempt)
        else:
            self.running.discard(sighting.attempt)
            self.exit_codes[sighting.attempt] = sighting.exit_code


def read_reports(client):
    """Every run's summary, and each attempt's records: a late result can add a second one."""
    runs, reports = {run.id: run for run in client.runs()}, {}
    for run in runs:
        for path, record in read_run_reports(client, run):
            if record.host:
                reports.setdefault(Attempt(run, path, record.attempt), []).append(record)
    return runs, reports


def read_run_reports(client, run):
    past = [(e.path, e.record) for e in client.operations.records.history(run) if isinstance(e, PastAttempt)]
    return past + [(path, record) for path, record in job_records(client, run) if not record.marked]


def job_records(client, run):
    snapshot = client.snapshot(run)
    snapshot.read_all()
    return [(node.path, snapshot.record(node)) for node in snapshot.root.walk() if node.kind == "job"]


def given_up_on(reports):
    """The attempts that were `lost` with their host, whatever came of them later."""
    return {
        attempt
        for attempt, records in reports.items()
        if any(
            record.reported_late or (record.state, record.reason) == ("lost", "host_unreachable") for record in records
        )
    }


@dataclass
class Restore:
    """What the broker knew when it was stopped, and the older copy does not."""

    at: int
    """The number of sightings before it."""
    runs: dict = field(default_factory=dict)
    starts: set = field(default_factory=set)
    """Attempts that had been given a slot, which the copy has as sent, as waiting or not at all."""
    sends: set = field(default_factory=set)
    """Those of them that it has not at all."""
    given_up: set = field(default_factory=set)


@dataclass
class Episode:
    """What was seen while one trouble lasted."""

    kind: str
    bystanders: dict = field(default_factory=dict)
    """The state of each run that had to end meanwhile, at its end or when the trouble stopped waiting for that."""
    overdue: str = ""
    """What else was awaited, and never came."""
    forbidden: list = field(default_factory=list)
    """What happened that the trouble rules out, in words."""
    found_survivors: list = field(default_factory=list)
    """The jobs that were given a slot while a process of the job killed in it was alive."""
    output_bytes: int = 0
    """What a flood left on its host's disk."""
    is_spoilt: bool = False


@dataclass
class Evidence:
    harsh: bool
    sightings: list
    demands: dict
    """By run, and then by path."""
    acknowledged: set
    """The ids that `submit` returned."""
    runs: dict
    reports: dict
    tails: dict
    """The output that the broker has of each attempt, or else its host, if a full broker says that it dropped it."""
    restores: list = field(default_factory=list)
    leftovers: list = field(default_factory=list)
    """What the broker still holds for hosts and resources at the end, in words."""
    episodes: list = field(default_factory=list)
    unrecorded: set = field(default_factory=set)
    """The attempts that held slots on a host when its journal was damaged."""
