"""What the jobs wrote, what was asked and reported, what each restore took away, and what each trouble saw."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from jobnet.model.records import Action, PastAttempt
from tests.system.faults.chaos.demands import Demands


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
    file: str = ""
    """The one that its run is for."""


class CodeWitness:
    """One file to which jobs append their starts and their exit codes, those that are killed too.

    A process notes its start after it began and its end before it exits, so jobs that overlap here really did.
    """

    def __init__(self, path):
        path.touch()
        self._path, self._offset, self._lock = path, 0, threading.Lock()
        self.sightings, self.exit_codes, self.started, self.running = [], {}, set(), {}
        """`running` has each such attempt's host."""
        self.numbers = defaultdict(dict)
        """The highest attempt that has started, by run and then by path."""

    def command(self, code, work):
        """Its output is its path and its exit code, a line each."""
        note = 'echo "$JOBNET_RUN $JOBNET_JOB $JOBNET_ATTEMPT $JOBNET_HOST $JOBNET_CLASS $JOBNET_FILE $1"'
        end = "trap '' TERM; note $1; echo $1 >&2; exit $1"
        body = f'note; echo "$JOBNET_JOB"; {work}; end $code'
        functions = f"note() {{ {note} >> {self._path}; }}; end() {{ {end}; }}"
        return f"{functions}; code={code}; trap 'end 143' TERM; {body}"

    def catch_up(self):
        with self._lock, self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file.read().split(b"\n")[:-1]:
                self._offset += len(line) + 1
                run, path, number, host, class_name, its_file, code = line.decode().split(" ")
                attempt = Attempt(run, path, int(number))
                self._add(Sighting(attempt, host, class_name, int(code) if code else None, its_file))
        return self

    def _add(self, sighting):
        attempt, numbers = sighting.attempt, self.numbers[sighting.attempt.run]
        self.sightings.append(sighting)
        self.started.add(attempt)
        numbers[attempt.path] = max(attempt.number, numbers.get(attempt.path, 0))
        if sighting.exit_code is None:
            self.running[attempt] = sighting.host
        else:
            self.running.pop(attempt, None)
            self.exit_codes[attempt] = sighting.exit_code


def read_reports(client, runs):
    """Each attempt's records: a late result can add a second one."""
    reports = {}
    for run in runs:
        for path, record in read_run_reports(client, run):
            if record.host:
                reports.setdefault(Attempt(run, path, record.attempt), []).append(record)
    return reports


def read_actors(client, runs):
    """The names under which the runs' histories have orders."""
    return {e.by for run in runs for e in client.operations.records.history(run) if isinstance(e, Action)}


def read_run_reports(client, run):
    past = [(e.path, e.record) for e in client.operations.records.history(run) if isinstance(e, PastAttempt)]
    return past + [(path, record) for path, record in job_records(client, run) if not record.marked]


def job_records(client, run):
    snapshot = client.snapshot(run)
    snapshot.read_all()
    return [(node.path, snapshot.record(node)) for node in snapshot.root.walk() if node.kind == "job"]


def given_up_on(reports, unstarted_too=False):
    """The attempts that were `lost` with their host, whatever came of them later."""
    return {
        attempt
        for attempt, records in reports.items()
        for record in records
        if record.reported_late or (record.reason == "host_unreachable" and (record.state == "lost" or unstarted_too))
    }


@dataclass
class Order:
    """What the operator asked for and was not refused. Times are numbers of sightings."""

    run: str
    action: str
    path: str
    by: str
    asked_at: int
    answered_at: int | None = None
    """None: the answer was lost, so it may be carried out at any time, or never."""
    repeats: dict = field(default_factory=dict, repr=False)
    """Of a rerun: the highest attempt that had started of each job that it names."""
    may_be_forgotten: bool = False
    """It was under way between a copy and its restore."""

    @property
    def must_last(self):
        return self.answered_at is not None and not self.may_be_forgotten

    def covers(self, path):
        return not self.path or f"{path}/".startswith((f"{self.path}/", f"{self.path}["))

    def may_act_between(self, first, last):
        return self.asked_at <= last and (not self.must_last or self.answered_at > first)


@dataclass(eq=False)
class Restore:
    """What the broker knew when it was stopped and the older copy does not, and what came of that."""

    at: int
    """The number of sightings before it."""
    runs: dict = field(default_factory=dict)
    starts: set = field(default_factory=set)
    """Attempts that had started, and have no slot in the copy."""
    holders: set = field(default_factory=set)
    """Attempts that had a slot, and so may start at any time."""
    given_up: set = field(default_factory=set)
    paused_at: int | None = None
    """The number of sightings before the cluster was seen to have paused itself."""
    started_in_pause: set = field(default_factory=set)
    is_over: bool = False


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
    finals: dict = field(default_factory=dict)
    """Each job's record at the end, by run and path."""
    orders: list = field(default_factory=list)
    actors: set = field(default_factory=set)
    files: list = field(default_factory=list)
    """Those that were delivered for the schedule."""
    needless_pauses: list = field(default_factory=list)

    def demands_of(self, attempt):
        return self.demands[attempt.run].get(attempt.path) or Demands()
