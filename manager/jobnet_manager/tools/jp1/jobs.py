"""The keys of each type of job, and those that jobs and jobnets share."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby

from jobnet.model.jp1 import NOT_SET
from jobnet.model.placement import is_class_name, parse_exec_agent
from jobnet.model.times import format_duration
from jobnet.model.variables import variable_name
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import commands, macros, watches
from jobnet_manager.tools.jp1.unit_reader import UnitReader

ALL_CODES = range(256)
_NICE = {1: 19, 2: 10, 3: 0, 4: -10, 5: -20}
"""By `pr`. JP1 adds 20 for the lowest, which Linux cuts to 19."""
_MOST_MINUTES = 1440 * 365


def exit_codes(codes: Iterable[int]) -> object:
    """Exit codes as a file writes them: 0, 1..4 or [0, 5..255]."""
    runs = [[code for _, code in run] for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0])]
    parts = [run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs]
    return parts[0] if len(parts) == 1 else parts


def _copy_minutes(unit: UnitReader, key: str, ours: str) -> None:
    if minutes := unit.number(key, 1, _MOST_MINUTES):
        unit.entry.keys[ours] = _duration(minutes)


def _copy_exec_agent(unit: UnitReader) -> None:
    if not (text := unit.text("ex").strip()):
        return
    try:
        class_name = parse_exec_agent(macros.MACRO.sub(NOT_SET, text)).class_name
    except ValueError as error:
        unit.mark("exec agent", f"In `ex`, {error}", "ex")
        return
    unit.entry.keys["exec_agent"] = macros.in_setting(text, "ex", unit)
    if class_name and unit.unit.type == "n":
        unit.mark("exec agent", "A class in a jobnet's `ex` makes its jobs fail to start. Move it to them.", "ex")
    elif class_name and not is_class_name(class_name):
        unit.mark("exec agent", f"No host can define the class {shown(class_name)}. Rename it.", "ex")


def _copy_hold(unit: UnitReader) -> None:
    if unit.choice("ha", ("y", "n"), "n") == "y":
        unit.entry.keys["hold"] = True


def _copy_nice(unit: UnitReader) -> None:
    if priority := unit.number("pr", 1, 5):
        unit.entry.keys["nice"] = _NICE[priority]


def copy_jobnet_keys(jobnet: UnitReader) -> None:
    _copy_exec_agent(jobnet)
    _copy_hold(jobnet)
    _copy_nice(jobnet)
    _copy_minutes(jobnet, "fd", "deadline")


def take_event_keys(job: UnitReader) -> None:
    """Keys that change nothing for a watch or an interval: it runs as no account, and either end lets recovery run."""
    job.choice("eu", ("ent", "def"), "ent")
    job.choice("ets", ("kl", "an") if job.has("etm") else ("kl", "an", "nr", "wr"), "kl")


def _unix_job(job: UnitReader) -> None:
    keys = job.entry.keys
    if variables := _variables(job):
        keys["env"] = variables
    if folder := job.text("wkp"):
        keys["workdir"] = macros.in_setting(folder, "wkp", job)
        if "$" in folder:
            job.mark("variable in a file name", f"How JP1 would expand the $ in {shown(folder)} is not known.", "wkp")
    _copy_user(job)
    _copy_nice(job)
    highest_good_code = _end_judgment(job)
    _retry(job, highest_good_code)
    keys["command"] = commands.command(job, variables, highest_good_code)


def _copy_user(job: UnitReader) -> None:
    """`un` names the Unix account, whichever JP1 user `eu` picks."""
    is_owners = job.choice("eu", ("ent", "def"), "ent") == "def" or re.fullmatch("[4-7][0-7]{3}", job.unit.permission)
    if user := job.text("un"):
        job.entry.keys["user"] = user
        if macros.MACRO.search(user):
            job.mark("macro variable", "`user` cannot come from a variable. Name the account.", "un")
    elif is_owners:
        job.mark("account", "It runs as the account to which JP1 maps its owner. Name that in `user`.", "eu")


def _variables(job: UnitReader) -> dict[str, str]:
    variables: dict[str, str] = {}
    for parameter in job.take("env"):
        name, equals, value = job.text_of(parameter).partition("=")
        try:
            if not equals:
                raise ValueError("It is not NAME=value.")
            value = macros.in_setting(value, "env", job)
            if variables.setdefault(variable_name(name), value) != value:
                raise ValueError(f"{name} already has another value.")
        except ValueError as error:
            job.mark("bad value", f"{shown(parameter)} was left out. {error}", parameter)
    return variables


def _end_judgment(job: UnitReader) -> int:
    """Returns the highest code that lets successors run."""
    rule, warning, limit = job.choice("jd", ("cod", "nm", "ab"), "cod"), job.number("wth"), job.number("tho") or 0
    if rule != "cod":
        warning, limit = None, 255 if rule == "nm" else -1
    good = ALL_CODES[: limit + 1]
    normal = good if warning is None else good[: warning + 1]
    if list(good) != [0]:
        warnings = {"warning": exit_codes(good[len(normal) :])} if normal != good else {}
        job.entry.keys["exit_codes"] = {"success": exit_codes(normal), **warnings}
    return len(good) - 1


def _retry(job: UnitReader, highest_good_code: int) -> None:
    times, minutes = job.number("rec", 1, 1000) or 1, job.number("rei", 1, _MOST_MINUTES) or 1
    lowest, highest = job.number("rjs") or 0, job.number("rje")
    if job.choice("abr", ("y", "n"), "n") == "n":
        return
    job.entry.keys["retry"] = {"times": times, "delay": _duration(minutes)}
    if lowest > highest_good_code + 1 or (highest is not None and highest < 255):
        codes = f"{lowest} to {255 if highest is None else highest}"
        job.mark("retry", f"JP1 retries only exit codes {codes}, and `retry` would follow every failure.", "abr")


def _interval_job(job: UnitReader) -> None:
    take_event_keys(job)
    job.entry.keys["command"] = f"sleep {60 * (job.number('tmitv', 1, _MOST_MINUTES) or 10)}"


def _file_watch_job(job: UnitReader) -> None:
    watches.convert(job)
    take_event_keys(job)


def _duration(minutes: int) -> str:
    return format_duration(minutes * 60_000) if minutes < 1440 or not minutes % 60 else f"{minutes}m"


_OWN_KEYS: dict[str, Callable[[UnitReader], None]] = {"j": _unix_job, "tmwj": _interval_job, "flwj": _file_watch_job}


def convert(job: UnitReader) -> None:
    """Carry over the keys of any unit but a jobnet, a connector or a judgment job."""
    _copy_exec_agent(job)
    _copy_hold(job)
    if own_keys := _OWN_KEYS.get(job.unit.type):
        job.choice("jty", ("n", "q"), "q")
        _copy_minutes(job, "etm", "timeout")
        _copy_minutes(job, "fd", "estimate")
        own_keys(job)
    else:
        job.entry.keys["command"] = commands.PLACEHOLDER
        give_up_on(job)


def give_up_on(unit: UnitReader) -> None:
    kind = unit.unit.kind
    unit.mark(kind, f"There is no counterpart of this {kind} ({shown(f'ty={unit.unit.typed_type}')}).")
    unit.set_aside()
