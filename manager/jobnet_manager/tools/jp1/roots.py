"""A root jobnet's own keys, and how it starts: by its schedule rules, its start condition, or both."""

from typing import NamedTuple

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.importing.literals import literal
from jobnet_manager.tools.jp1 import conditions, delays, jobs, schedules, waits
from jobnet_manager.tools.jp1.groups import Above
from jobnet_manager.tools.jp1.rule_keys import RuleKeys
from jobnet_manager.tools.jp1.schedules import Timetable
from jobnet_manager.tools.jp1.unit_reader import UnitReader


class Root(NamedTuple):
    """A root jobnet whose own keys are read, but not yet its units."""

    reader: UnitReader
    timetable: Timetable
    condition: UnitReader | None = None
    """Its start condition, if that is to be its first unit."""
    pairs_by_date: bool = False
    """As in `Awaitable`."""

    @property
    def awaitable(self) -> waits.Awaitable:
        return waits.Awaitable(self.reader.entry.name, self.pairs_by_date, self.timetable)


def read_root(root: UnitReader, above: Above) -> Root:
    keys = root.entry.keys
    origin = f"Imported from the JP1/AJS3 jobnet {root.path} ({root.source}:{root.unit.line})."
    root.entry.comments[:0] = [origin, *above.comments]
    for problem in above.marked:
        root.mark("setting of its job group", f"In its group {shown(problem.unit)}: {problem.message}")
    if root.unit.is_recovery:
        root.mark("recovery", "A root jobnet has no predecessor to recover.")
    root.choice("ms", ("sch", "mlt"), "sch")
    root.choice("de", ("y", "n"), "y")  # It has no parent to depend on.
    keys["overlap"] = "allow" if root.choice("mp", ("y", "n"), "n") == "y" else "queue"
    keys["shell"] = "sh"  # JP1 goes on after a line that fails.
    keys["env"] = {"AJSNETNAME": literal(root.path)}
    jobs.copy_jobnet_keys(root)
    waits.take_connected_keys(root)
    return _read_start(root, above)


def _read_start(root: UnitReader, above: Above) -> Root:
    given, setting = RuleKeys(root), above.setting
    condition = root.child(unit) if (unit := root.unit.start_condition) else None
    if condition and conditions.is_standing_watch(condition, given, setting.today):
        watch = condition.child(condition.unit.units[0])
        conditions.start_on_file(root, condition, watch, setting)
        for part in (condition, watch):
            root.take_in(part)
        return Root(root, Timetable(setting, {}))
    timetable = schedules.convert(root, given, setting)
    delays.convert(root, given, timetable)
    if not condition:
        conditions.check_none_is_used(root, given)
    elif conditions.is_unused(root, given):
        root.assume("A start condition was left out where no schedule rule has `wc` or `wt`, as JP1 ignores it then.")
    else:
        conditions.check_waits_once(root, condition, given)
        return Root(root, timetable, condition)
    return Root(root, timetable, pairs_by_date=timetable.has_one_run_a_date and not given.is_left_out)
