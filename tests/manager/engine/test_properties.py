"""Random jobnets, outcomes, orders and failovers. What must hold is worked out here from records and plans alone."""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from itertools import count

import msgspec
import pytest

from jobnet.errors import InputError
from jobnet.model.item_lists import pack_items
from jobnet.model.messages import Ended, Order, Running, Waiting, split_attempt_id
from jobnet.model.records import UnitRecord
from jobnet.model.states import (
    ENDED,
    ENDED_WELL,
    UNDER_WAY,
    WENT_WRONG,
    Reason,
    State,
)
from jobnet_manager.engine import engine as engine_module
from jobnet_manager.engine import outputs
from tests.manager.engine.bench import Bench, plan_of
from tests.manager.engine.checks import (
    check_clock_deadline,
    check_condition,
    check_copies,
    check_group,
    check_may_start,
    check_outputs,
    jobs_in,
)
from tests.manager.engine.random_jobnets import DATE, RESOURCES, corrected, random_jobs, take_items_from_outputs

NIGHTS = int(os.environ.get("ENGINE_NIGHTS", "400"))
BYTES_FOR_TWO = 1000


class Night(Bench):
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.live, self.lost, self.seen = {}, [], Counter()
        self.running_groups, self.definitions = set(), {}
        self.retired, self.told, self.started_runs = set(), set(), set()
        """The attempts whose host was retired, and those whose failure was told; the runs that are running."""
        self.orders_ahead = 0
        self.has_lists, self.lists, self.batches = seed % 2, {}, {}
        self.worked_ms, self.waited_ms = Counter(), Counter()
        super().__init__(RESOURCES)

    def inspect(self, decisions):
        runs = self.engine.runs.values()
        assert all(unit.record.state is State.PENDING for run in runs for unit in run.units if unit.is_former)
        self.seen["former copies"] += any(unit.is_former for run in runs for unit in run.units)
        for unit in (unit for run in runs for unit in run.root.walk()):
            stored = self.stored_units[unit.run.record.id].get(unit.index)
            assert unit.record == (msgspec.json.decode(stored, type=UnitRecord) if stored else UnitRecord())
            check_clock_deadline(unit, is_at_rest=not self.is_busy)
            self.seen["overdue"] += unit.record.overdue and unit.record.state is State.PENDING
            self.seen["bypassed on request"] += bool(unit.record.skip) and unit.record.state is State.BYPASSED
            if unit.kind != "job":
                check_group(unit)
                self._check_start_of(unit)
        for sent in (job for jobs in decisions.sends.values() for job in jobs):
            run, path, _ = split_attempt_id(sent.id)
            assert not any(split_attempt_id(other)[:2] == (run, path) for other in self.live)
            self.live[sent.id] = None
            check_may_start(job := self.engine.runs[run].unit_at(path))
            check_outputs(job, sent)
            self.seen["corrected"] += sent.command == "corrected"
        holding = (*UNDER_WAY, State.LOST)
        jobs = (job for run in runs for job in jobs_in(run.root) if job.attempt not in self.retired)
        users = Counter(job.step.uses for job in jobs if job.record.state in holding)
        assert all(users[name] <= size for name, size in RESOURCES.items())
        started = [run.record.name for run in runs if run.root.record.state is State.RUNNING]
        assert started.count("one") <= 1
        self._check_sends(decisions)
        self._check_timeouts(decisions)
        self._check_failures_are_told(decisions)
        for run in runs:
            self._check_overlap(run)
            assert self.summary(run.record.id).job_count == len(jobs_in(run.root))
            assert (self.summary(run.record.id).worked_ms(self.now) or 0) == self.worked_ms[run.record.id]

    def _check_sends(self, decisions):
        assert self.pauses.since is None or not decisions.sends
        for host, sent in decisions.sends.items():
            commands = [job for job in self.engine.under_way[host].values() if job.step.command]
            assert not (self.byte_limit and any(attempt.command for attempt in sent)) or len(commands) <= 2
        units = (unit for change in decisions.changed for unit in change.units.values())
        self.seen["held back"] += any(unit.held_back_for for unit in units)

    def _check_timeouts(self, decisions):
        for stop in (stop for stops in decisions.stops.values() for stop in stops if stop.reason is Reason.TIMEOUT):
            assert self.pauses.since is None
            assert self.waited_ms[stop.attempt] >= 9000

    def _check_failures_are_told(self, decisions):
        causes = [cause for cause in decisions.notice_causes if cause.kind == "failed"]
        self.told |= {(cause.run.id, cause.path, cause.unit.attempt) for cause in causes}
        for job in (job for run in self.engine.runs.values() for job in jobs_in(run.root)):
            if job.record.state in WENT_WRONG and not job.record.marked:
                assert (job.run.record.id, job.path, job.record.attempt) in self.told

    def _may_still_run(self, run):
        lost = [job for job in jobs_in(run.root) if job.record.state is State.LOST]
        return [job for job in lost if job.record.reason is Reason.HOST_UNREACHABLE and job.attempt not in self.retired]

    def _check_overlap(self, run):
        run_id, root = run.record.id, run.root.record
        assert self.summary(run_id).lost_jobs == len(lost := self._may_still_run(run))
        assert run_id in self.open_runs or not lost
        others = {id: other for id, other in self.engine.runs.items() if other.record.name == "one" and id != run_id}
        if root.state is not State.RUNNING:
            self.started_runs.discard(run_id)
        elif run_id not in self.started_runs and run.record.name == "one":
            self.started_runs.add(run_id)
            assert not any(map(self._may_still_run, others.values()))
        if not self.is_busy and root.state is State.PENDING and root.message and not run.root.is_held(root):
            ahead = others[re.match(r"Queued behind run (\w+)", root.message)[1]]
            assert ahead.root.record.state not in ENDED or self._may_still_run(ahead)
            assert ("lost job" in root.message) == bool(self._may_still_run(ahead))
            self.seen["queued behind a lost job"] += "lost job" in root.message

    def set_time(self, now):
        for run in self.engine.runs.values():
            self.worked_ms[run.record.id] += (now - self.now) * (run.root.record.state is State.RUNNING)
        for attempt in self.live if self.pauses.since is None else ():
            self.waited_ms[attempt] += now - self.now
        super().set_time(now)

    def cluster_changes(self):
        match self.chance.choice(["pause", "limit", "limit", "retire"]):
            case "pause" if self.pauses.since is None:
                self.pause()
                self.seen["pause"] += 1
            case "limit":
                self.limit_bytes(None if self.byte_limit else BYTES_FOR_TWO)
            case "retire":
                lost = [job for run in self.engine.runs.values() for job in self._may_still_run(run)]
                self.retired |= {job.attempt for job in lost if job.record.host == "a"}
                self.seen["retired"] += bool(self.engine.forget_host("a"))

    def resume_if_paused(self):
        if self.pauses.since is not None:
            self.resume()

    def _check_start_of(self, group):
        key = group.run.record.id, group.index
        if group.record.state is not State.RUNNING:
            self.running_groups.discard(key)
        elif key not in self.running_groups and not group.record.pending_end_state:
            self.running_groups.add(key)
            check_condition(group)
            if group.record.batches != self.batches.get(key, ()):
                self.batches[key] = group.record.batches
                check_copies(group, self.lists)
                self.seen["copies made again" if group.record.batches[1:] else "copies made"] += 1

    def submit_one(self):
        name, overlap = self.chance.choice([("one", "queue"), ("one", "skip"), ("two", "allow")])
        jobs, root = random_jobs(self.chance), {"name": name, "overlap": overlap, "deadline": "20s", "timezone": "UTC"}
        if self.has_lists:
            take_items_from_outputs(self.chance, jobs, (f"LIST{number}" for number in count()))
        paths = [self.chance.choice(["", "gone", *jobs]) for _ in range(self.chance.choice([0, 0, 0, 1, 2]))]
        ahead = [Order("", self.chance.choice(["hold", "skip", "release"]), (path,), by="early") for path in paths]
        backfill = name == "one" and self.chance.random() < 0.2
        run = self.add(plan_of(jobs, **root), DATE, orders_ahead=ahead, backfill=backfill)
        self.definitions[run] = jobs, root
        self.orders_ahead += len(ahead)

    def host_speaks(self, calm=False):
        if self.stops and (calm or self.chance.random() < 0.5):
            return self._end(self.stops.pop(0)[1])
        if not self.live:
            return None
        attempt = self.chance.choice(list(self.live))
        if not calm and self.chance.random() < 0.2:
            return self.report(self.chance.choice([Waiting(attempt), Running(attempt, 42)]))
        exited = [self._exit(attempt, code) for code in (0, 0, 0, 0, 0, 1, 2, 2)]
        endings = [
            Ended(attempt, "lost", Reason.HOST_UNREACHABLE),
            Ended(attempt, "lost", self.chance.choice([Reason.HOST_UNREACHABLE, Reason.PROCESS_GONE])),
            Ended(attempt, "failed_to_start", Reason.SPAWN_ERROR),
            Ended(attempt, "killed", Reason.TIMEOUT, pid=42),
        ]
        return self._end(exited[0] if calm else self.chance.choice(exited + endings))

    def _exit(self, attempt, code):
        return Ended(attempt, exit_code=code, pid=42, ran_ms=5, outputs={"FROM": attempt})

    def report(self, event, host=None):
        if isinstance(event, Ended) and event.outputs and (names := self.sent[event.attempt][1].lists):
            items = self.lists[event.attempt] = self.chance.sample(["a", "b/c", "[d]"], self.chance.randint(0, 3))
            event.lists = dict.fromkeys(names if items else (), pack_items(items))
        super().report(event, host)

    def _end(self, event):
        self.live.pop(event.attempt, None)
        self.lost += [event.attempt] * (event.state == "lost")
        self.report(event)

    def late_result(self):
        if self.lost:
            self.seen["late"] += 1
            self.report(self._exit(self.lost.pop(self.chance.randrange(len(self.lost))), self.chance.choice([0, 0, 2])))

    def operator_acts(self):
        chance, run = self.chance, self.load(self.chance.choice(list(self.plans)))
        if self.engine.is_reopening(run.record.id):
            return
        action = chance.choice(["kill", "rerun", "rerun", "rerun", "mark", "mark", "hold", "release", "skip"])
        units = list(run.root.walk())
        held = [unit for unit in units if action == "release" and (unit.is_held(unit.record) or unit.record.skip)]
        unit = chance.choice(held or units)
        paths = () if action in ("kill", "rerun") and chance.random() < 0.5 else (unit.path,)
        state = chance.choice([State.SUCCEEDED, State.FAILED]) if action == "mark" else None
        jobs, root = self.definitions[run.record.id]
        plan = None
        if action == "rerun" and chance.random() < 0.3:
            # Each builds on the last, so that no `max_parallel` falls below what is already running.
            self.definitions[run.record.id] = (jobs := corrected(chance, jobs)), root
            plan = plan_of(jobs, **root)
        before = self._everything(run)
        try:
            self.carry_out(
                Order(run.record.id, action, paths, action == "rerun" and chance.random() < 0.5, state), plan
            )
            self.seen[action] += 1
        except InputError:
            assert self._everything(run) == before
            self.seen["refused"] += 1

    def _everything(self, run):
        decided = run.engine.decisions
        counts = [len(part) for part in (decided.history, decided.markers, run.engine.touched.get(run, ()))]
        return msgspec.json.encode(
            [run.record, [(unit.step, unit.record) for unit in run.units], counts, decided.messages]
        )

    def commit_and_perhaps_fail_over(self):
        self.commit()
        if self.chance.random() < 0.2:
            records = [run.record for run in self.engine.runs.values()]
            self.seen["failover in a rerun"] += any(record.reopening for record in records)
            self.seen["failover in a kill"] += any(record.being_killed for record in records)
            self.fail_over()

    def list_again(self):
        """Rerun a source whose copies have ended, which is rare among random orders, and have more go wrong."""
        makers = (unit for run in self.plans for unit in self.load(run).root.walk() if unit.record.copy_count)
        if maker := next(makers, None):
            with suppress(InputError):
                self.carry_out(Order(maker.run.record.id, "rerun", (maker.source().path,)))
            self.go_wrong()

    def go_wrong(self):
        for _ in range(self.chance.randint(10, 120)):
            acts = {self.host_speaks: 10, self.commit_and_perhaps_fail_over: 10, self.operator_acts: 3}
            acts |= {self.late_result: 1, self.submit_one: 0.3, lambda: self.set_time(self.now + 1000): 2}
            acts |= {self.cluster_changes: 1.5, self.resume_if_paused: 1.5}
            self.chance.choices(list(acts), list(acts.values()))[0]()
        self.resume_if_paused()

    def calm_down(self, settle_lost):
        """Hosts behave, and holds are released. A lost job is marked only if it keeps others waiting."""
        for _ in range(500):
            self.settle()
            if self.live or self.stops:
                self.host_speaks(calm=True)
            elif not self._clear_the_way(settle_lost):
                if all(run.root.record.state in ENDED for run in self.engine.runs.values()):
                    return
                self.set_time(self.now + 5000)
        raise AssertionError(f"These never end: {list(self.engine.runs)}")

    def _clear_the_way(self, settle_lost):
        for run in self.plans if settle_lost else list(self.engine.runs):
            for unit in self.load(run).root.walk():
                if unit.record.state is State.PENDING and unit.is_held(unit.record):
                    return self.carry_out(Order(run, "release", (unit.path,)))
                in_the_way = unit.step.uses or (unit.run.record.name == "one" and unit.record.may_still_run)
                if unit.kind == "job" and unit.record.state is State.LOST and (settle_lost or in_the_way):
                    return self.carry_out(Order(run, "mark", (unit.path,), state=State.FAILED))
        self.settle()
        return None

    def recover(self, run):
        """With nothing lost, one rerun in which every job succeeds is enough."""
        waits_in_vain = any(step.wait_jobnet for step in self.plans[run].root.walk())
        if self.summary(run).state not in ENDED_WELL and not waits_in_vain:
            self.carry_out(Order(run, "rerun"))
            self.calm_down(settle_lost=False)
            stored = self.stored(run)
            if any(unit.lacks_copies and stored.record_of(unit).state in WENT_WRONG for unit in stored.root.walk()):
                return  # A source that was marked has to be named to run again.
            assert self.summary(run).state in ENDED_WELL
            self.seen["recovered"] += 1


@pytest.mark.timeout(0 if "ENGINE_NIGHTS" in os.environ else 180)
def test_every_rule_holds_through_random_nights(monkeypatch):
    seen = Counter()
    for seed in range(NIGHTS):
        wave = (1, 2, 1000)[seed % 3]  # Small ones spread a kill or a rerun over several commits.
        monkeypatch.setattr(engine_module, "WAVE", wave)
        monkeypatch.setattr(engine_module, "_WAVE_RECORDS", wave)
        monkeypatch.setattr(outputs, "_MOST_CACHED", wave)
        try:
            (night := Night(seed)).submit_one()
            night.go_wrong()
            night.calm_down(settle_lost=False)
            night.list_again()
            night.calm_down(settle_lost=False)
            assert all(night.summary(run).state in ENDED for run in night.plans)
            night.calm_down(settle_lost=True)
            for run in night.plans:
                night.recover(run)
            assert not night.markers
            assert sum(getattr(entry, "by", "") == "early" for entry in night.history) == night.orders_ahead
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
        seen += night.seen
    expected = {"kill", "rerun", "mark", "hold", "release", "refused", "late", "recovered"}
    expected |= {"pause", "held back", "retired", "queued behind a lost job"}
    expected |= {"skip", "bypassed on request", "overdue", "corrected"}
    expected |= {"copies made", "copies made again", "former copies"}
    assert {kind for kind, count in seen.items() if count >= 10} == expected | {
        "failover in a rerun",
        "failover in a kill",
    }
