"""Nested lists whose copies run on host groups, with priorities and a resource, under every order at random."""

import random
from collections import Counter
from contextlib import suppress

from jobnet.errors import InputError
from jobnet.model.item_lists import put_outputs
from jobnet.model.messages import Ended
from jobnet.model.states import UNDER_WAY, State
from tests.manager.engine.bench import plan_of
from tests.manager.engine.farm import Farm

ITEMS = ["a", "a/b", "a]", ""]


def random_jobs(dice):
    """All have the same units, so any is a correction of any other."""

    def keys():
        placed = {"exec_agent": dice.choice(["app", "app", "a"]), "priority": dice.choice([0, 5, -5])}
        return placed | dice.choice([{}, {"uses": "db"}])

    def over_a_list(source, name):
        return {"after": source, "for_each": {"output": name}, "max_parallel": 2}

    inner = {"files": keys() | {"outputs": ["FILE"]}, "load": keys() | over_a_list("files", "FILE")}
    return {
        "folders": keys() | {"outputs": ["FOLDER"]},
        "each": over_a_list("folders", "FOLDER") | {"jobs": inner},
        "report": keys() | {"after": "each"},
    }


def end_one(farm, dice, code):
    if running := sorted(attempt for host in farm.hosts.values() for attempt in host.running):
        ended = Ended(dice.choice(running), exit_code=code, pid=42, ran_ms=0)
        lists = farm.sent[ended.attempt][1].lists
        put_outputs(ended, {name: dice.sample(ITEMS, dice.choice([0, 2, 3, 3])) for name in lists}, lists)
        farm.report(ended)
        farm.settle()
    return bool(running)


def disturb(farm, run, dice):
    path = dice.choice([unit.path for unit in run.root.walk()])
    match dice.choice(["end"] * 8 + ["order"] * 4 + ["rerun", "correct", "drain", "fail over", "time"]):
        case "end":
            end_one(farm, dice, dice.choice([0, 0, 0, 0, 1]))
        case "order":
            action = dice.choice(["kill", "hold", "release", "skip", "rerun", "rerun", "mark", "priority"])
            run.order(action, path, priority=dice.randint(-9, 9), state=State.SUCCEEDED, note="seen")
        case "rerun":
            run.order("rerun")
        case "correct":
            run.order("rerun", plan=plan_of(random_jobs(dice)))
        case "drain":
            farm.hosts[dice.choice("ab")].drained ^= True
        case "fail over":
            farm.fail_over()
        case "time":
            farm.pass_time(1)


def calm_down(farm, runs, dice):
    for host in farm.hosts.values():
        host.drained = False
    for _ in range(4):
        for run in runs:
            for unit in run.root.walk():
                if run.record(unit.path).held and run[unit.path] == "pending":
                    run.order("release", unit.path)
        farm.pass_time(30)
        while end_one(farm, dice, 0):
            pass


def test_limits_hold_and_counts_agree_and_every_run_ends():
    for seed in range(12):
        dice, farm = random.Random(seed), Farm({"a": 1, "b": 2}, resources={"db": 2})
        runs = [farm.submit(random_jobs(dice)) for _ in range(2)]
        for _ in range(60):
            with suppress(InputError):
                disturb(farm, dice.choice(runs), dice)
            farm.settle()
            live = [job for run in farm.engine.runs.values() for job in run.units if job.record.state in UNDER_WAY]
            live = [job for job in live if job.kind == "job"]
            assert sum(bool(job.step.uses) for job in live) <= 2, seed
            assert not any(job.is_former for job in live), seed
            assert max(Counter(job.parent for job in live if job.is_copy).values(), default=0) <= 2, seed
        calm_down(farm, runs, dice)
        assert not farm.open_runs, seed
        for run in runs:
            states = Counter(run[job.path] for job in run.root.walk() if job.kind == "job")
            assert (run.summary.counts, run.summary.job_count) == (states, states.total()), seed
