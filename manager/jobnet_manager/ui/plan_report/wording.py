"""A plan in sentences and cells."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from jobnet.model.states import WENT_WRONG
from jobnet.text import counted, listed, printable
from jobnet_manager.tools.planning import DatePlan, PlannedRun
from jobnet_manager.tools.simulation.findings import Finding

ALWAYS_ASSUMED = (
    "Each job that is still to come takes its median time in recent runs, or else its estimate, and succeeds."
)
_NEAR = datetime.timedelta(3)
_MOST_REMARKS = 20


class Line(NamedTuple):
    """One run, or all of a frequent schedule's."""

    name: str
    state: str
    starts: str
    ends: str
    flags: str
    is_bad: bool


def zone_of(plan: DatePlan) -> ZoneInfo | None:
    return ZoneInfo(plan.timezone) if plan.timezone else None


def clock(plan: DatePlan, time: datetime.datetime | None) -> str:
    """Within days of the plan's date, a weekday says enough."""
    if not time:
        return ""
    local = time.astimezone(zone_of(plan))
    return local.strftime("%a %H:%M %Z" if abs(local.date() - plan.date) <= _NEAR else "%Y-%m-%d %H:%M %Z")


def short_clock(plan: DatePlan, time: datetime.datetime | None, since: datetime.datetime | None = None) -> str:
    """With no zone, and with no day if that is the plan's date, or the day of `since`."""
    if not time:
        return ""
    local, day = time.astimezone(zone_of(plan)), since.astimezone(zone_of(plan)).date() if since else plan.date
    return f"{local:%H:%M}" if local.date() == day else clock(plan, time).rpartition(" ")[0]


def title(plan: DatePlan) -> str:
    which = "" if plan.chosen_as == "asked" else f" ({plan.chosen_as})"
    now = plan.made_at.astimezone(zone_of(plan))
    return f"Business date {plan.date:%a %Y-%m-%d}{which}, as of {now:%a %Y-%m-%d %H:%M %Z}"


def went_wrong(run: PlannedRun) -> bool:
    """Or is expected to. A tick that was missed on purpose did not."""
    return run.outcome in WENT_WRONG or (run.state == "missed" and not run.skipped and not run.paused)


def is_bad(run: PlannedRun) -> bool:
    return run.stuck or run.late or went_wrong(run)


def headline(plan: DatePlan) -> Finding:
    if not plan.runs:
        return Finding("Nothing has run for this date, and no schedule will tick for it.")
    batch, sentences = plan.batch, []
    stuck = sum(run.stuck for run in batch)
    last = max((run for run in batch if run.ends_at), key=lambda run: run.ends_at or plan.made_at, default=None)
    if stuck:
        sentences.append(f"{counted(stuck, 'run')} cannot end without a person.")
    if last:
        is_over, is_vague = last.state == last.outcome, any(run.untimed_paths for run in batch)
        subject = "The rest" if stuck else "The batch"
        verb = "ended" if is_over else "should end"
        earliest = " at the earliest" if is_vague and not is_over else ""
        sentences.append(f"{subject} {verb} {clock(plan, last.ends_at)}{earliest}, with {last.name}.")
    troubles = {
        "late": sum(run.late for run in plan.runs),
        "failed or failing": sum(run.outcome in WENT_WRONG for run in plan.runs),
        "missed": sum(run.state == "missed" for run in plan.runs),
    }
    if told := [f"{count:,} {what}" for what, count in troubles.items() if count]:
        sentences.append(f"Of {counted(len(plan.runs), 'run')}: {', '.join(told)}.")
    text = " ".join(sentences) or "No run is to start for this date."
    return Finding(text, "bad" if any(map(is_bad, plan.runs)) else "good")


def by_line(plan: DatePlan, most_unfolded: int = 3) -> list[list[PlannedRun]]:
    """Each run alone, and after those the runs of each frequent schedule that has so many as to bury the rest."""
    frequent = defaultdict[str, list[PlannedRun]](list)
    for run in plan.runs:
        if run.frequent:
            frequent[run.name].append(run)
    folded = {name: runs for name, runs in frequent.items() if len(runs) > most_unfolded}
    return [[run] for run in plan.runs if run.name not in folded] + list(folded.values())


def line(plan: DatePlan, runs: Sequence[PlannedRun]) -> Line:
    first = runs[0]
    starts = min((run.starts_at for run in runs if run.starts_at), default=None)
    ends = max((run.ends_at for run in runs if run.ends_at), default=None)
    return Line(
        first.name,
        counted(len(runs), "file" if first.file else "tick") if runs[1:] else first.state,
        clock(plan, starts) or "-",
        "unknown" if any(run.stuck for run in runs) else clock(plan, ends) or "-",
        "" if runs[1:] else ", ".join(flags(first)),
        any(map(is_bad, runs)),
    )


def flags(run: PlannedRun) -> list[str]:
    found = {
        "late": run.late,
        "will fail": run.outcome in WENT_WRONG and run.state != run.outcome,
        "held": run.held,
        "skip": run.skipped and run.state not in ("skipped", "bypassed"),
        "paused": run.paused,
        "no time": bool(run.untimed_paths),
    }
    return [flag for flag, holds in found.items() if holds]


def remarks(plan: DatePlan) -> list[Finding]:
    """What the cells cannot say, the bad news first."""
    found = [
        Finding(f"{runs[0].name}: {text}", "bad" if any(map(is_bad, runs)) else "plain")
        for runs in by_line(plan)
        if (text := " ".join(_about_many(plan, runs) if runs[1:] else _about_one(plan, runs[0])))
    ]
    found.sort(key=lambda finding: finding.tone != "bad")
    if (rest := len(found) - _MOST_REMARKS) > 1:
        found[_MOST_REMARKS:] = [Finding(f"And {rest:,} more like that, which --json shows.")]
    return found


def _about_many(plan: DatePlan, runs: Sequence[PlannedRun]) -> Iterator[str]:
    def kind(run: PlannedRun) -> str:
        is_dropped = run.state == "planned" and not (run.starts_at or run.outcome or run.stuck)
        return "paused" if run.paused else "to be missed" if is_dropped else run.state

    yield f"{', '.join(f'{count:,} {state}' for state, count in Counter(map(kind, runs)).items())}."
    notable = [run for run in runs if is_bad(run) or run.held or run.skipped]
    if run := next((run for run in notable if run.stuck), notable[-1] if notable else None):
        yield f"For {printable(run.file)}:" if run.file else f"For the one due {clock(plan, run.due_at)}:"
        yield from _about_one(plan, run)


def _about_one(plan: DatePlan, run: PlannedRun) -> Iterator[str]:
    if run.why and run.why not in plan.notes:
        yield run.why
    yield from about_deadlines(plan, run)
    if held := [path for path in run.held_paths if path and not (run.why or "").startswith(f"{path} is held")]:
        yield f"Held: {listed(held)}."
    if skipped := [path for path in run.skipped_paths if path]:
        yield f"Skipped: {listed(skipped)}."


def about_deadlines(plan: DatePlan, run: PlannedRun) -> Iterator[str]:
    if run.overdue_paths:
        yield f"Past its deadline{'' if run.state == run.outcome else ', or will be'}: {listed(run.overdue_paths)}."
    if run.deadline_at and run.late and (not run.ends_at or run.ends_at >= run.deadline_at):
        yield f"It misses its deadline of {clock(plan, run.deadline_at)}."
    elif run.late and not run.overdue_paths:
        yield "It passed its deadline."


def assumptions(plan: DatePlan) -> list[str]:
    def jobs(paths: Callable[[PlannedRun], list[str]]) -> list[str]:
        return list(dict.fromkeys(f"{run.name}/{path}" for run in plan.runs for path in paths(run)))

    told = [*plan.notes]
    if untimed := jobs(lambda run: run.untimed_paths):
        count = counted(len(untimed), "job")
        told.append(f"No recent time or `estimate` for {count}, counted as 0s: {listed(untimed, 10)}.")
    if overrunning := jobs(lambda run: run.overrunning_paths):
        told.append(f"Running longer than usual, and taken to end now: {listed(overrunning, 10)}.")
    return told
