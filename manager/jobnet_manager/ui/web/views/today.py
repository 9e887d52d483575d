"""Today: what needs a person, and a business date's runs against the time of day."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from jobnet.client import Client, RunSummary
from jobnet.client.arguments import business_date
from jobnet.errors import InputError, JobnetError
from jobnet.model.states import ENDED_WELL, WENT_WRONG, State
from jobnet.text import counted, listed, quoted, suggestion
from jobnet_manager.tools.planning import (
    DatePlan,
    PlannedRun,
    Prediction,
    Standing,
    plan_date,
    read_standing,
    with_prediction,
)
from jobnet_manager.ui.plan_report import bars, wording
from jobnet_manager.ui.web.predictor import plan_date_apart
from jobnet_manager.ui.web.slow_results import SlowResults
from jobnet_manager.ui.web.views import PAGE_SIZE, Shown, paged

_MOST_ON_TOP = 6
_FEW_RUNS, _FEW_LIVE_JOBS = 200, 5000
"""A plan of more is not waited for, and is made in another process."""
_FRESH = datetime.timedelta(minutes=1)
_HELD = "It does not start until it is released."
_CONCERNS = ("wrong", "blocked", "late", "held")
"""Why a line may need a person, the most urgent first."""


class Row(NamedTuple):
    """One run or tick, or all of a frequent schedule's."""

    runs: list[PlannedRun]
    concerns: dict[str, PlannedRun]
    """Each of `_CONCERNS` that it has, in their order, with the latest run that has it."""

    @property
    def first(self) -> PlannedRun:
        return self.runs[0]

    @property
    def states(self) -> Counter[str]:
        return Counter(run.state for run in self.runs)


class Concern(NamedTuple):
    """One thing that needs a person."""

    kind: str
    """One of `_CONCERNS`, or the state of a run that only may be in the way."""
    label: str
    name: str
    date: str
    run: str | None
    words: str
    held_paths: Sequence[str] = ()


_SHOWN: dict[str, Callable[[Row], bool]] = {
    "": lambda row: True,
    "trouble": lambda row: bool(row.concerns),
    "live": lambda row: any(run.id and not run.is_over for run in row.runs),
    "coming": lambda row: "planned" in row.states,
    "over": lambda row: all(run.is_over for run in row.runs),
}


def today(client: Client, slow: SlowResults, date: str, show: str, name: str, page: int) -> Shown:
    if show not in _SHOWN:
        raise InputError(f"There is no choice {quoted(show)}.{suggestion(show, _SHOWN)}")
    standing = read_standing(client, business_date(date or None, "The date"))
    plan, outlook = _predicted(client, slow, standing)
    rows = _rows(plan, standing)
    shown = paged(
        (row for row in rows if _SHOWN[show](row) and name.strip().casefold() in row.first.name.casefold()), page
    )
    troubled = sorted((row for row in rows if row.concerns), key=lambda row: _CONCERNS.index(next(iter(row.concerns))))
    describe = partial(_describe, plan, standing)
    return "today.html", outlook | {
        "plan": plan,
        "standing": standing,
        "health": client.health(),
        "has_schedules": bool(rows or client.operations.schedules.names()),
        "days": [plan.date + datetime.timedelta(step) for step in (-1, 1)],
        "concerns": [describe(row) for row in troubled[:_MOST_ON_TOP]],
        "others": _of_other_dates(standing),
        "most_on_top": _MOST_ON_TOP,
        "describe": describe,
        "stamp_of": partial(_stamp, client),
        "rows": shown,
        "counts": {choice: sum(map(is_shown, rows)) for choice, is_shown in _SHOWN.items()},
        "filters": {"date": date, "show": show, "name": name},
        "chart": bars.Chart(plan, [run for row in shown.rows for run in row.runs]),
        "whole_night": bars.whole_night(plan) if len(rows) > PAGE_SIZE else None,
        "clock": partial(wording.short_clock, plan),
        "flags": wording.flags,
    }


def _stamp(client: Client, run: str, path: str) -> str:
    """The path is from a prediction, so its unit may be gone, or yet to be made. Today must show all the same."""
    with suppress(JobnetError):
        snapshot = client.snapshot(run)
        return snapshot.stamp(snapshot.root.locate(path))
    return ""


def _predicted(client: Client, slow: SlowResults, standing: Standing) -> tuple[DatePlan, dict[str, object]]:
    """The plan as far as it is known, and what the page says of its prediction."""
    facts, live_jobs = standing.plan, sum(run.job_count for run in standing.live.values())
    is_small = len(facts.runs) <= _FEW_RUNS and live_jobs <= _FEW_LIVE_JOBS

    def predict() -> Prediction | str:
        try:
            return Prediction(facts, (plan_date if is_small else plan_date_apart)(client, facts.date))
        except JobnetError as error:
            return f"There is no prediction. {error}"

    if all(run.is_over for run in facts.runs):
        return facts, {"headline": wording.headline(facts).text, "predicted_at": None, "assumptions": facts.notes}
    found = slow.get((client.operations.caller.projects, facts.date), predict, is_small)
    if not isinstance(found, Prediction):
        return facts, {
            "headline": found or "Working out when the rest will end…",
            "predicted_at": None,
            "assumptions": [],
        }
    plan, is_covered = with_prediction(facts, found)
    return plan, {
        "headline": wording.headline(plan if is_covered else found.plan).text,
        "predicted_at": found.plan.made_at if not is_covered or facts.made_at - found.plan.made_at > _FRESH else None,
        "assumptions": [wording.ALWAYS_ASSUMED, *wording.assumptions(plan)],
    }


def _rows(plan: DatePlan, standing: Standing) -> list[Row]:
    """A run needs nobody once a later one of its name and file has ended well, as it is that one which waits judge."""
    last = {(run.name, run.file): run for run in plan.runs if run.id}

    def is_made_good(run: PlannedRun) -> bool:
        newest = last.get((run.name, run.file), run)
        return run.is_over and not run.frequent and newest is not run and newest.state in ENDED_WELL

    lines = wording.by_line(plan, most_unfolded=1)
    return [Row(runs, {} if is_made_good(runs[0]) else _concerns(runs, plan, standing)) for runs in lines]


def _concerns(runs: Sequence[PlannedRun], plan: DatePlan, standing: Standing) -> dict[str, PlannedRun]:
    """What holds for the whole cluster, such as a pause, is said once in a banner, and is no run's concern."""
    found: dict[str, PlannedRun] = {}
    for run in runs:
        holds = (
            wording.went_wrong(run) or bool(_failed_jobs(standing.live.get(run.id or ""))),
            run.stuck and not run.held and run.why not in plan.notes,
            run.late,
            run.held and not run.is_over,
        )
        found |= {kind: run for kind, is_so in zip(_CONCERNS, holds, strict=True) if is_so}
    return {kind: found[kind] for kind in _CONCERNS if kind in found}


def _failed_jobs(run: RunSummary | None) -> int:
    return sum(count for state, count in run.counts.items() if state in WENT_WRONG) if run else 0


def _describe(plan: DatePlan, standing: Standing, row: Row) -> Concern:
    kind, run = next(iter(row.concerns.items()))
    words = " ".join(_sentences(plan, run, standing.live.get(run.id or "")))
    if row.runs[1:]:
        words = f"For {run.file or f'the one due {wording.clock(plan, run.due_at)}'}: {words}"
    label = kind if kind != "wrong" else run.state if run.is_over else "failing" if run.id else "will fail"
    return Concern(kind, label, run.name, str(plan.date), run.id, words, () if run.is_over else run.held_paths)


def _sentences(plan: DatePlan, run: PlannedRun, live: RunSummary | None) -> Iterator[str]:
    if failed := _failed_jobs(live):
        yield f"{counted(failed, 'job')} went wrong."
    if run.held and not run.is_over and not run.stuck:
        yield _HELD if "" in run.held_paths else f"Held until released: {listed(run.held_paths)}."
    elif run.why and run.why not in plan.notes and (run.stuck or not failed):
        yield f"{'It is expected to fail. ' if not run.is_over and run.outcome in WENT_WRONG else ''}{run.why}"
    yield from wording.about_deadlines(plan, run)


def _of_other_dates(standing: Standing) -> list[Concern]:
    """What went wrong comes first. Runs that go well are here too, as this date's may have to wait for them."""

    def describe(run: RunSummary) -> Concern:
        def concern(kind: str, label: str, words: str | None, *held_paths: str) -> Concern:
            return Concern(kind, label, run.name, run.date, run.id, words or "", held_paths)

        if run.has_ended:
            return concern("wrong", run.state, run.message)
        if run.set_aside:
            return concern("blocked", "set aside", run.set_aside)
        if failed := _failed_jobs(run):
            return concern("wrong", "failing", f"{counted(failed, 'job')} went wrong.")
        if run.id in standing.held and run.state is State.PENDING:
            return concern("held", "held", _HELD, "")
        if run.id in standing.held:
            return concern("held", "held", "A hold inside it has stopped it.")
        if run.late:
            return concern("late", "late", "It is past its deadline, and has not ended.")
        return concern(run.state, run.state, run.message)

    missed = (
        Concern("wrong", "missed", name, miss.date, None, miss.message) for name, miss in standing.left_missed.items()
    )
    latest_first = sorted([*missed, *map(describe, standing.left_over)], key=lambda one: one.date, reverse=True)
    return sorted(latest_first, key=lambda one: [*_CONCERNS, "running", "pending"].index(one.kind))
