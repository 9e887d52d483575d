"""A root jobnet's start condition: `on_file` if it fires for ever, or else a first unit that waits once."""

from collections.abc import Mapping
from datetime import date

from jobnet.model.placement import host_name
from jobnet.model.times import format_clock_time
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import jobs, macros, watches
from jobnet_manager.tools.jp1.calendars import parse_date
from jobnet_manager.tools.jp1.rule_keys import RuleKeys
from jobnet_manager.tools.jp1.rules import Setting
from jobnet_manager.tools.jp1.schedules import write_schedule
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_KIND = "start condition"
_NOT_USED = ("no", "no")


def _uses(given: RuleKeys) -> set[tuple[str, str]]:
    """How often, and until when, the rules let the condition fire."""
    return {(keys.get("wc", "no"), keys.get("wt", "no")) for keys in given.in_force().values()}


def check_none_is_used(root: UnitReader, given: RuleKeys) -> None:
    """For a root jobnet that has no start condition."""
    if _uses(given) - {_NOT_USED}:
        root.mark(_KIND, "Its rules have `wc` or `wt`, but no start condition came with it.", given.parameters[0])


def is_unused(root: UnitReader, given: RuleKeys) -> bool:
    """Whether only rules that ignore the condition start the jobnet."""
    return "schedule" in root.entry.keys and _uses(given) == {_NOT_USED}


def is_standing_watch(condition: UnitReader, given: RuleKeys, today: date) -> bool:
    """Whether the condition is one file watch, which begins once and then fires without limit."""
    return [unit.typed_type for unit in condition.unit.units] == ["flwj"] and [
        _never_stops(keys, today) for keys in given.in_force().values()
    ] == [True]


def _never_stops(keys: Mapping[str, str], today: date) -> bool:
    first = today if keys.get("sd", "en") == "en" else parse_date(keys["sd"])
    others = {key: value for key, value in keys.items() if key not in ("sd", "st", "sh", "shd") and value != "no"}
    return others == {"wc": "un", "wt": "un"} and first is not None and first <= today


def start_on_file(root: UnitReader, condition: UnitReader, watch: UnitReader, setting: Setting) -> None:
    condition.choice("cond", ("and", "or"), "and")
    jobs.take_event_keys(watch)
    if not (path := watches.watched_path(watch)):
        return
    if macros.MACRO.search(path):
        why = f"`on_file` knows no variable of a run, so it was left out. Write out {shown(path)}."
        watch.mark(_KIND, why, "flwf")
        return
    if "*" in path:
        watch.mark(_KIND, "`on_file` starts a run for each file that fits. Check that JP1 did so too.", "flwf")
    if setting.day_start:
        before = f"one that comes before {format_clock_time(setting.day_start)}"
        watch.mark(_KIND, f"A file's run has that day's date, also {before} (`stt`). Check each use of AJSEXDATE.")
    existing = "run" if watches.takes_existing(watch, fires_again=True) else "ignore"
    on_file = {"host": _host(root, watch), "glob": watches.as_glob(path), "existing": existing}
    write_schedule(root, {"on_file": on_file}, setting)
    names = watches.passed_names(watch)
    root.entry.keys["env"] |= dict.fromkeys(names, "${JOBNET_FILE}")
    root.passed = frozenset(names)


def _host(root: UnitReader, watch: UnitReader) -> str:
    try:
        return host_name(watch.text("ex").strip() or root.entry.keys.get("exec_agent", ""))
    except ValueError:
        watch.mark(_KIND, "No `ex` names the one host that watches. Set `host` in `on_file`.", "ex")
        return "unknown"


def check_waits_once(root: UnitReader, condition: UnitReader, given: RuleKeys) -> None:
    """For a condition that becomes the first unit of each run."""
    uses = _uses(given)
    if uses <= {_NOT_USED}:
        condition.mark(_KIND, "No rule uses it, but a registration may. Here each run waits for it once.")
    elif uses != {("1", "un")}:
        count, until = min(uses - {("1", "un")})
        limits = shown(f"wc={count}; wt={until}")
        condition.mark(_KIND, f"Here each run waits for it once and without limit, which is not {limits}.")
    if condition.choice("cond", ("and", "or"), "and") == "or" and len(condition.unit.units) > 1:
        condition.mark(_KIND, "With `cond=or` one event is enough, and here all are awaited.", "cond")
    if root.has("fd"):
        condition.mark(_KIND, "The `deadline` from the root's `fd` would count the time spent waiting for it.")
