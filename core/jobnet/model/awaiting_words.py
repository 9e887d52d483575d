"""A wait's verdict in words: which dates are missing, and what to type for each."""

import datetime
import shlex
from collections.abc import Iterator

from jobnet.model.awaiting import NO_STATE, AwaitedJobnet, Missing, Verdict, Wait
from jobnet.model.conditions import how_it_ended
from jobnet.model.plan import Step
from jobnet.model.states import ENDED, ENDED_BADLY, State
from jobnet.model.ticks import local_time, tick_on
from jobnet.model.times import format_duration
from jobnet.text import counted, listed, printable, quoted

_MOST_NAMED = 7
_MOST_IN_A_MESSAGE = 3


def what_is_awaited(wait: Wait, verdict: Verdict) -> str:
    if verdict.is_met:
        return f"All that it needs of {printable(wait.name)} is there, and it waits for the manager to end it."
    return f"Waits for {_subject(wait, 'a run of ')} for {_dates(wait, verdict)} to end well."


def still_waiting(wait: Wait, verdict: Verdict, now: int) -> str:
    return " ".join([what_is_awaited(wait, verdict), *advice(wait, verdict, now, _MOST_IN_A_MESSAGE)])


def timed_out(wait: Wait, verdict: Verdict, now: int, within: str) -> str:
    headline = f"{_subject(wait)} had not ended well for {_dates(wait, verdict)} {within}"
    return " ".join([headline, *advice(wait, verdict, now, _MOST_IN_A_MESSAGE)])


def advice(wait: Wait, verdict: Verdict, now: int, most: int) -> Iterator[str]:
    """A line for each of the oldest missing dates."""
    if verdict.trouble:
        yield f"{printable(wait.name)} cannot be judged: {verdict.trouble}"
    if verdict.missing and not (verdict.jobnet.is_stored or verdict.jobnet.earliest):
        yield "None has been submitted."
        return
    for missing in verdict.missing[:most]:
        yield printable(_about(wait, missing, verdict.jobnet, now))
    if (more := len(verdict.missing) - most) > 0:
        yield f"That leaves {counted(more, 'later date')}, up to {verdict.missing[-1].date}."


def _subject(wait: Wait, whole_run: str = "") -> str:
    return printable(f"{wait.unit} of {wait.name}" if wait.unit else f"{whole_run}{wait.name}")


def _dates(wait: Wait, verdict: Verdict) -> str:
    return listed([str(missing.date) for missing in verdict.missing], _MOST_NAMED) or wait.date


def _about(wait: Wait, missing: Missing, jobnet: AwaitedJobnet, now: int) -> str:
    label, record, state = f"{wait.name}@{missing.date}", missing.record, missing.unit_state
    if state == "no such unit":
        owner = f"{label} (run {record.run})" if missing.is_kept else wait.name
        return f"{owner} has no unit {quoted(wait.unit)}, so this wait cannot end well. Check its `unit`."
    release = _command("release", label)
    if not record.run or not record.state:
        hold = f" It will be held: {release}." if record.asks_to("hold") else ""
        return _about_no_run(wait.name, missing, jobnet, now) + hold
    if missing.is_held:
        return f"{label} is held: {release}."
    if not missing.is_kept:
        again = _run_command(wait.name, missing.date, jobnet, "--again")
        skip = _command("skip", label)
        return f"{label} {how_it_ended(record.state)}, and its run is no longer kept: {again}, or {skip}."
    if state and state not in NO_STATE:
        command = _command("rerun", record.run) if state in ENDED_BADLY else _command("why", record.run, wait.unit)
        return f"{wait.unit} of {label} {_how_it_stands(State(state))}: {command}."
    command = _command("rerun" if record.state in ENDED_BADLY else "why", record.run)
    return f"{label} {_how_it_stands(record.state)}: {command}."


def _about_no_run(name: str, missing: Missing, jobnet: AwaitedJobnet, now: int) -> str:
    label, rule, record = f"{name}@{missing.date}", jobnet.rule, missing.record
    start, tick = _run_command(name, missing.date, jobnet), rule and tick_on(rule, missing.date)
    if rule and tick and tick.at > now and not record.has_fired:
        return f"{label} is due at {local_time(rule, tick)}."
    if jobnet.starts_on_files:
        return f"{label} has had no file: {_command('schedule', 'list', name)}, or {_command('skip', label)}."
    how = "was missed" if record.was_missed else "is not scheduled" if rule and not tick else "has no run"
    return f"{label} {how}: {start}, or {_command('skip', label)}."


def _how_it_stands(state: State) -> str:
    return how_it_ended(state) if state in ENDED else f"is {state}"


def _run_command(name: str, date: datetime.date, jobnet: AwaitedJobnet, *options: str) -> str:
    if jobnet.starts_on_files:
        return _command("schedule", "run", name, "--date", str(date), "--file", "PATH")
    if jobnet.is_stored:
        return _command("schedule", "run", name, "--date", str(date), *options)
    return _command("submit", "FILE", "--date", str(date))


def _command(*words: str) -> str:
    return f"`{shlex.join(['jobnet', *words])}`"


def waiting_for_files(step: Step, awaited: str, host: str) -> str:
    """For a wait with `file` or `glob` that is under way."""
    still = f"stay unchanged for {format_duration(step.settle_ms)}" if step.settle_ms else "stop growing"
    if step.wait_glob:
        return f"Waits for a {'new ' * step.wait_new}file on {host} to fit {awaited}, and for all that do to {still}."
    return f"Waits for {awaited} to {'arrive or change' if step.wait_new else 'exist'} on {host} and {still}."
