from pathlib import Path

import pytest
from msgspec.structs import replace

from jobnet.errors import InputError
from jobnet.files.compiler import parse_jobnet
from jobnet.files.folder import load_folder
from jobnet.files.soundness import require_sound
from jobnet.model.plan import AwaitedDates, Numbers
from jobnet.model.schedule import Calendar, OnFile, Rule

EXAMPLES = Path(__file__).parents[3] / "examples"
JOBS = "jobs: {first: {command: 'true'}, second: {command: 'true', after: first}}"


def test_what_the_compiler_makes_is_sound():
    schedules = [
        "{cron: ['0 1 * * mon', '@monthly'], timezone: UTC, calendar: {closed: [sat, 12-31], open: [2027-01-02]}}",
        "{business_day: [1, -1], at: '25:30', timezone: Asia/Tokyo, calendar: {holidays: JP}}",
        "{business_day: every, at: '00:00', timezone: UTC}",
        "{on_file: {host: db1, glob: /in/*.csv, existing: run}, timezone: UTC}",
    ]
    jobnets = [parse_jobnet(f"{JOBS}\nschedule: {one}".encode(), "a.yaml") for one in schedules]
    jobnets += load_folder(EXAMPLES / "estate", None)
    assert len(jobnets) > 8
    for jobnet in jobnets:
        require_sound(jobnet.plan, jobnet.rule)


@pytest.mark.parametrize(
    "change",
    [
        {"name": "a/b"},
        {"name": "second"},
        {"after": (1,)},
        {"after": (2,)},
        {"after": (-1,)},
        {"size": 10**9},
        {"offset": 1},
        {"command": ""},
        {"command": "a\0b"},
        {"env": {"JOBNET_RUN": "another"}},
        {"items": ()},
        {"items": Numbers(2, 1, 0)},
        {"priority": 101},
        {"timeout_ms": 10**30},
        {"max_parallel": 0},
        {"awaited_dates": AwaitedDates(-(10**6), 0)},
    ],
    ids=str,
)
def test_a_unit_that_no_file_gives_is_refused(change):
    plan = parse_jobnet(JOBS.encode(), "a.yaml").plan
    plan.root.steps = replace(plan.root.steps[0], **change), plan.root.steps[1]
    with pytest.raises(InputError, match='The plan of "a" is not one that a jobnet file gives'):
        require_sound(plan)


def test_a_plan_over_the_limit_of_units_is_refused_though_its_numbers_add_up():
    plan = parse_jobnet(b"jobs: {job: {command: 'true', for_each: 1..2}}", "a.yaml").plan
    plan.root.steps[0].items, plan.root.size = Numbers(1, 10**12, 0), 10**12 + 2
    with pytest.raises(InputError, match="at most 1,000,000 units"):
        require_sound(plan)


@pytest.mark.parametrize(
    "rule",
    [
        Rule("UTC"),
        Rule("Nowhere/Land", "0 1 * * *"),
        Rule("UTC", "not a line"),
        Rule("UTC", "0 0 30 2 *"),
        Rule("UTC", business_day=99),
        Rule("UTC", business_day=1, at_minute=10**6),
        Rule("UTC", "0 1 * * *", calendar=Calendar(closed=("some day",))),
        Rule("UTC", on_file=OnFile("a}b", "/in/*", "run", 0)),
    ],
    ids=range(8),
)
def test_a_rule_that_no_file_gives_is_refused(rule):
    with pytest.raises(InputError, match="not one that a jobnet file gives"):
        require_sound(parse_jobnet(JOBS.encode(), "a.yaml").plan, rule)
