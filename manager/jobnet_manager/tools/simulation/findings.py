"""A prediction in sentences, which the terminal and the page share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from jobnet.model.admission import refusing_limit
from jobnet.model.placement import Placement
from jobnet.model.resolution import lacks_its_file
from jobnet.model.states import ENDED_WELL, NO_WAITING_PLACE, State
from jobnet.model.times import format_duration
from jobnet.model.unit_times import describe_deadline
from jobnet.text import counted, listed
from jobnet_manager.engine import Run, Unit
from jobnet_manager.tools.simulation.durations import Basis
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.prediction import Prediction

Tone = Literal["good", "bad", "plain"]
_MOST_OF_A_KIND = 5
_MOST_NAMES = 3


class Finding(NamedTuple):
    text: str
    tone: Tone = "plain"


def goes_well(playback: Playback) -> bool:
    """Whether every run ends well and within its deadline."""
    return all(map(_is_fine, playback.runs))


def _is_fine(run: Run) -> bool:
    return run.root.record.state in ENDED_WELL and not run.record.late


def headline(playback: Playback) -> Finding:
    if playback.makespan is None:
        return Finding("The batch never ends.", "bad")
    counts = sum((Counter(run.root.record.counts) for run in playback.runs), Counter[State]())
    undone = counts[State.FAILED] + counts[State.FAILED_TO_START] + counts[State.KILLED]
    trouble = [f"{undone:,} of its {counts.total():,} jobs {'fails' if undone == 1 else 'fail'}"] if undone else []
    if any(run.record.late for run in playback.runs):
        trouble.append("it misses a deadline")
    but = f", but {' and '.join(trouble)}" if trouble else ""
    return Finding(f"The batch ends after {format_duration(playback.makespan)}{but}.", "bad" if trouble else "good")


def findings(prediction: Prediction) -> list[Finding]:
    playback = prediction.playback
    found = [Finding(_outcome(run, playback), "good" if _is_fine(run) else "bad") for run in playback.runs]
    found += (Finding(text, "bad") for text in _first_few([*_troubles(playback), *_overdue(playback)]))
    if prediction.unbounded is not playback:
        found += map(Finding, _first_few([*_limits_to_raise(prediction)]))
        found += (Finding(f"With that room, {_outcome(run, playback)}") for run in prediction.unbounded.runs)
    return found


def _first_few(texts: list[str]) -> list[str]:
    rest = len(texts) - _MOST_OF_A_KIND
    return [*texts[:_MOST_OF_A_KIND], f"And {rest:,} more like that, which --json shows."] if rest > 1 else texts


def _outcome(run: Run, playback: Playback) -> str:
    root, deadline = run.root.record, playback.deadline(run.root)
    name = playback.durations.run_label(run)
    if root.ended_at is None:
        return f"{name} never {'starts' if root.started_at is None else 'ends'}."
    if root.started_at is None:
        return f"{name} is skipped, because another run of that name is live (overlap: skip)."
    text = f"{name} {'succeeds' if root.state in ENDED_WELL else 'fails'} at {format_duration(root.ended_at)}"
    if deadline is not None and (root.overdue or root.state in ENDED_WELL):
        spare, allowed = format_duration(abs(deadline - root.ended_at)), _deadline_words(run.root)
        text += f", {spare} {'past' if root.overdue else 'within'} its deadline of {allowed}"
    skipped = (root.counts or {}).get(State.SKIPPED, 0) if root.state not in ENDED_WELL else 0
    return f"{text}, with {counted(skipped, 'job')} skipped." if skipped else f"{text}."


def _deadline_words(unit: Unit) -> str:
    return describe_deadline(unit, unit.run.plan, unit.run.record.date)


def _overdue(playback: Playback) -> Iterator[str]:
    """The units below the roots. The copies of one step share a sentence."""
    alike: defaultdict[tuple[Run, int], list[Unit]] = defaultdict(list)
    for unit in (unit for run in playback.runs if run.record.late for unit in run.units[1:] if unit.record.overdue):
        alike[unit.run, id(unit.step)].append(unit)
    for units in alike.values():
        yield f"{_names(units, playback)} would miss a deadline of {_deadline_words(units[0])}."


def _troubles(playback: Playback) -> Iterator[str]:
    """Each run's own, so that those of one run are not hidden behind the names of another's."""
    alike: defaultdict[tuple[Run, str, str], list[Unit]] = defaultdict(list)
    for job in playback.jobs():
        if job.record.state not in ENDED_WELL and (trouble := _trouble(job, playback)):
            alike[job.run, *trouble].append(job)
    for (_, what, why), jobs in alike.items():
        yield f"{counted(len(jobs), 'job')} would {what}: {_names(jobs, playback)}. {why}"


def _trouble(job: Unit, playback: Playback) -> tuple[str, str] | None:
    record = job.record
    if record.reason in NO_WAITING_PLACE:
        placement = refusing_limit(Placement.of(record.host, record.class_name), record.reason)
        return "fail to start", f"{placement} has no waiting place left."
    match record.state:
        case State.FAILED_TO_START:
            return "fail to start", record.message or ""
        case State.FAILED:
            return "fail", record.message or ""
        case State.KILLED:
            return "be killed", f"The timeout is {format_duration(job.step.timeout_ms or 0)}."
        case State.WAITING:
            return "wait for ever", f"{playback.full_limit(job)} has a max_running of 0."
        case State.RUNNING if job.wait.unit:
            return "wait for ever", f"No run of {record.awaited} has a unit {job.wait.unit} that ends well."
        case State.RUNNING:
            return "wait for ever", f"No run of {record.awaited} ends well."
        case State.PENDING if record.awaits_member_since is not None:
            return "wait for ever", f"Each member of {record.host_group} that could run them has a max_running of 0."
        case State.PENDING if record.queued_at is not None:
            return "wait for ever", f"The resource {job.step.uses} never has room."
    return None


def _limits_to_raise(prediction: Prediction) -> Iterator[str]:
    for placement, use in prediction.limits.items():
        if use.max_waiting_needed > use.max_waiting:
            refusals = f" It refuses {counted(use.refused, 'attempt')}." if use.refused else ""
            yield f"Raise max_waiting of {placement} from {use.max_waiting:,} to {use.max_waiting_needed:,}.{refusals}"


def assumptions(prediction: Prediction) -> list[str]:
    """What the prediction takes for granted, as seen with unbounded waiting, where every job that can run does."""
    unbounded = prediction.unbounded
    used, default = unbounded.durations.used, format_duration(unbounded.scenario.default_estimate_ms or 0)
    told = ["Hosts are up and have no other work. Commands start at once, and succeed unless they reach a timeout."]
    if unbounded.scenario.start.timezone:
        told.append(f"The batch starts at {unbounded.scenario.start}. --start and --date change that.")
    if Basis.MEASURED in used:
        told.append(f"The time of {counted(len(used[Basis.MEASURED]), 'job')} is that of the earlier run.")
    told += unbounded.lists.sentences()
    on_files = dict.fromkeys(run.plan.name for run in unbounded.engine.runs.values() if lacks_its_file(run.plan))
    told += (f"Each run of {name} is for one file, whose name is not known." for name in on_files)
    assumed: dict[str, Collection[Unit]] = {
        "Timed by `estimate`, as the earlier run gives no time to go by": (
            used.get(Basis.ESTIMATED, ()) if any(unbounded.durations.earlier_records.values()) else ()
        ),
        "Timed by an attempt that did not end well, which may be too short": used.get(Basis.CUT_SHORT, ()),
        f"Given the default estimate of {default}": used.get(Basis.DEFAULT, ()),
        "Held, and taken to be released at once": unbounded.held,
        "Not waiting for earlier dates, which are not simulated": [
            job for job in unbounded.jobs() if (own := job.step.awaited_dates) and (own.previous or own.first < 0)
        ],
        "Waiting as long as its `estimate` or the earlier run says": used.get(Basis.WAIT_TIMED, ()),
        "Not waiting, as if its file or jobnet were there already": used.get(Basis.WAIT_OVER, ()),
    }
    return told + [f"{what}: {_names(units, unbounded)}." for what, units in assumed.items() if units]


def _names(units: Collection[Unit], playback: Playback) -> str:
    labels = [playback.durations.label(unit) for unit in islice(units, _MOST_NAMES)]
    return listed(labels + [""] * (len(units) - len(labels)), _MOST_NAMES)
