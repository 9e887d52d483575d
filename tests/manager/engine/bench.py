"""The engine on a bench: no broker and no hosts, but everything that it decides is stored as JSON."""

import json
from collections import defaultdict
from types import SimpleNamespace

import msgspec
import yaml

from jobnet.client.snapshot import Snapshot
from jobnet.files.compiler import parse_jobnet
from jobnet.model.awaiting import Verdict, judge
from jobnet.model.copies import joined
from jobnet.model.item_lists import put_outputs, split
from jobnet.model.messages import Ended, Order, split_attempt_id
from jobnet.model.pauses import Pauses
from jobnet.model.records import Action, RunRecord, UnitRecord
from jobnet.model.states import Reason, State
from jobnet.model.trees import StoredRun, run_tree
from jobnet_manager.engine import Engine
from tests.support.awaited import KnownFacts


def plan_of(jobs, **root):
    """`jobs` is YAML or a dict. A unit that has nothing to do gets a command."""
    if isinstance(jobs, str):
        jobs = yaml.safe_load(jobs)
    return parse_jobnet(json.dumps({"jobs": _filled(jobs), **root}).encode(), "net.json").plan


def _filled(jobs):
    filled = {}
    for name, unit in jobs.items():
        filled[name] = unit = dict(unit or {})
        if "jobs" in unit:
            unit["jobs"] = _filled(unit["jobs"])
        elif "wait_for" not in unit:
            unit.setdefault("command", "true")
    return filled


class Bench:
    """Plays the manager's part. A run is in memory only while a manager would keep it there."""

    def __init__(self, resources=None, known_hosts=None):
        self.resources, self.known_hosts = resources or {}, known_hosts
        self.now = 1_000_000
        self.plans, self.stored_runs, self.stored_units, self.open_runs = {}, {}, {}, set()
        self.pieces = defaultdict(dict)
        self.rules = {}
        """Those of the jobnets that have one, by name."""
        self.sent = {}
        """Every attempt that was sent, as (host, job), by id."""
        self.stops, self.markers, self.history, self.notice_causes = [], set(), [], []
        self.pauses, self.byte_limit = Pauses(), None
        self.fail_over()

    def fail_over(self):
        """Throw the engine away, and build another from what is stored."""
        self.engine = Engine(self.resources, self.known_hosts)
        self.engine.set_time(self.now)
        self.engine.set_pauses(self.pauses)
        self.engine.limit_bytes_under_way(self.byte_limit)
        for run in self.plans:
            if run in self.open_runs:
                self.load(run)

    def load(self, run):
        if run not in self.engine.runs:
            self.engine.open(*self.stored(run))
        return self.engine.runs[run]

    def stored(self, run):
        units = {index: msgspec.json.decode(text, type=UnitRecord) for index, text in self.stored_units[run].items()}
        return StoredRun(self.summary(run), self.plans[run], units, self.pieces[run])

    def summary(self, run):
        return msgspec.json.decode(self.stored_runs[run], type=RunRecord)

    def add(self, plan, date="2027-03-31", by="ann", **fields):
        run = f"r{len(self.plans) + 1}"
        self.plans[run], self.stored_units[run] = plan, {}
        self.stored_runs[run] = msgspec.json.encode(
            RunRecord(
                run, plan.name, date, self.now, by=by, local_host="local", job_count=plan.root.job_count(), **fields
            )
        )
        self.open_runs.add(run)
        self.load(run)
        return run

    def submit(self, jobs, date="2027-03-31", by="ann", **root):
        run = Handle(self, self.add(plan_of(jobs, **root), date, by))
        self.settle()
        return run

    def commit(self):
        decisions = self.engine.advance()
        for record, units, _, is_open in decisions.changed:
            self.stored_runs[record.id] = msgspec.json.encode(record)
            self.stored_units[record.id] |= {index: msgspec.json.encode(unit) for index, unit in units.items()}
            (self.open_runs.add if is_open else self.open_runs.discard)(record.id)
        for run, field, data in decisions.pieces:
            self.pieces[run][field] = data
        for host, jobs in decisions.sends.items():
            for job in jobs:
                assert job.id not in self.sent
                self.sent[job.id] = host, job
        for host, prefix, stands in decisions.markers:
            (self.markers.add if stands else self.markers.discard)((host, prefix))
        self.stops += [(host, stop) for host, stops in decisions.stops.items() for stop in stops]
        self.history += [entry for _, entry in decisions.history]
        self.notice_causes += [(event.kind, event.run.id, event.path) for event in decisions.notice_causes]
        self.inspect(decisions)
        self._follow_up(decisions)
        return decisions

    def inspect(self, decisions):
        """For subclasses, while the runs that ended are still in memory."""

    def _follow_up(self, decisions):
        for wait in decisions.questions:
            self.engine.tell(wait, self.verdict(wait))
        for change in decisions.changed:
            if not change.is_open:
                self.engine.close(change.record.id)

    def verdict(self, wait):
        runs = [self.summary(run) for run in self.plans]
        facts = KnownFacts([run for run in runs if run.name == wait.name], self.rules.get(wait.name))
        facts.unit_state = lambda run, path: Handle(self, run).record(path).outcome
        return judge(wait, facts)

    def meet_waits(self):
        for wait in list(self.engine.waits):
            self.engine.tell(wait, Verdict())

    @property
    def is_busy(self):
        return (wake := self.engine.next_wake()) is not None and wake <= self.now

    def settle(self):
        commits = [self.commit()]
        while self.is_busy:
            commits.append(self.commit())
        return commits

    def set_time(self, now):
        self.now = now
        self.engine.set_time(now)

    def pause(self):
        self.pauses = Pauses(self.now, total_ms=self.pauses.total_ms)
        self.engine.set_pauses(self.pauses)

    def resume(self):
        self.pauses = Pauses(total_ms=self.pauses.total_ms + self.now - self.pauses.since)
        self.engine.set_pauses(self.pauses)

    def limit_bytes(self, most):
        self.byte_limit = most
        self.engine.limit_bytes_under_way(most)

    def pass_time(self, seconds):
        self.set_time(self.now + round(seconds * 1000))
        self.settle()

    def report(self, event, host=None):
        self.load(event.attempt.partition("/")[0])
        pieces, event = split(event) if isinstance(event, Ended) else ((), event)
        for part in (*pieces, event):
            self.engine.observe(host or self.sent[event.attempt][0], part, self.now)

    def carry_out(self, order, corrected_plan=None):
        self.load(order.run)
        answer = self.engine.carry_out(order, corrected_plan)
        self.plans[order.run] = corrected_plan or self.plans[order.run]
        return answer


class Handle:
    """One run on a bench. Each of its actions goes on until the engine is at rest. It reads only what is stored."""

    def __init__(self, bench, run):
        self.bench, self.id = bench, run

    def record(self, path=""):
        return self._record_of(self.root.locate(path))

    @property
    def root(self):
        return run_tree(self.bench.plans[self.id], self._record_of, self._read_list)

    def _record_of(self, node):
        stored = self.bench.stored_units[self.id].get(node.index)
        return msgspec.json.decode(stored, type=UnitRecord) if stored else UnitRecord()

    def _read_list(self, stored):
        return joined(stored, self.bench.pieces[self.id])

    def __getitem__(self, path):
        return self.record(path).state

    def states(self, paths):
        return " ".join(self[path] for path in paths.split())

    @property
    def state(self):
        return self[""]

    @property
    def summary(self):
        return self.bench.summary(self.id)

    def snapshot(self):
        """The run as a client would read it, in a cluster with no hosts."""
        bench, units = self.bench, self.bench.stored(self.id).units
        source = SimpleNamespace(
            plan=lambda _: bench.plans[self.id],
            all_units=lambda _: [units],
            units=lambda _, indexes: [units.get(index, UnitRecord()) for index in indexes],
            read_list=lambda _, stored: self._read_list(stored),
            hosts=lambda names: [None] * len(names),
            pauses=lambda: bench.pauses,
            verdict=bench.verdict,
            time=lambda: bench.now,
        )
        return Snapshot(source, self.summary)

    @property
    def sent(self):
        """The path of each attempt, in the order of sending."""
        return [path for run, path, _ in map(split_attempt_id, self.bench.sent) if run == self.id]

    @property
    def under_way(self):
        attempts = {attempt for jobs in self.bench.engine.under_way.values() for attempt in jobs}
        return [split_attempt_id(a)[1] for a in self.bench.sent if a in attempts and a.startswith(f"{self.id}/")]

    def attempt(self, path):
        return f"{self.id}/{path}#{self.record(path).attempt}"

    def job(self, path):
        """What was last sent for it."""
        return self.bench.sent[self.attempt(path)][1]

    def report(self, event):
        self.bench.report(event)
        self.bench.settle()

    def exit(self, path, code=0, **outputs):
        """The event, not yet reported."""
        return Ended(self.attempt(path), exit_code=code, pid=42, ran_ms=0, outputs=outputs)

    def end(self, path, code=0, **outputs):
        self.report(self.exit(path, code, **outputs))

    def write(self, path, code=0, **values):
        """End a job that wrote these values, a list for each output."""
        put_outputs(event := self.exit(path, code), values, self.job(path).lists)
        self.report(event)

    def end_as(self, path, state, reason):
        self.report(Ended(self.attempt(path), state, Reason(reason)))

    def lose(self, path):
        self.end_as(path, "lost", "host_unreachable")

    def finish(self, **codes):
        """End every job as it is sent, with 0 unless its path is given a code."""
        while paths := self.under_way:
            self.end(paths[0], codes.get(paths[0], 0))

    def obey_stops(self):
        while self.bench.stops:
            self.report(self.bench.stops.pop(0)[1])

    def order(self, action, *paths, plan=None, **more):
        try:
            return self.bench.carry_out(Order(self.id, action, paths, by="ann", **more), plan)
        finally:
            self.bench.settle()

    def mark(self, path, state):
        return self.order("mark", path, state=State(state), note="seen")

    @property
    def actions(self):
        return [" ".join([entry.action, *entry.paths]) for entry in self.bench.history if isinstance(entry, Action)]
