"""Waits for other root jobnets: jobnet connectors, and the wait conditions of any unit."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobnet_manager.tools.importing.entries import Entry, shown
from jobnet_manager.tools.jp1 import commands
from jobnet_manager.tools.jp1.relations import Sibling, spare_name
from jobnet_manager.tools.jp1.rules import EVERY_DAY, Rule
from jobnet_manager.tools.jp1.schedules import Timetable
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_CONNECTOR, _CONDITION = "jobnet connector", "wait condition"


class Awaitable(NamedTuple):
    """A root jobnet of this import."""

    name: str
    pairs_by_date: bool
    """Whether a date picks out one run of it at most."""
    timetable: Timetable


Roots = Mapping[str, Awaitable]
"""By their full names in JP1."""


def convert_connector(connector: Sibling, own: Awaitable, roots: Roots) -> None:
    unit = connector.reader
    if not (target := roots.get(path := unit.text("ncr"))):
        unit.mark(_CONNECTOR, f"{shown(f'ncr={path}')} is not a root jobnet of this import. Import both.", "ncr")
        unit.entry.keys["command"] = commands.PLACEHOLDER
        return
    unit.entry.keys["wait_for"] = {"jobnet": target.name}
    if why := _doubt_of_pairs(own, target):
        unit.mark(_CONNECTOR, f"{why} Check which of its runs JP1 paired.", "ncr")
    if any(successor.reader.unit.is_recovery for successor in connector.successors):
        unit.mark(_CONNECTOR, "A wait outlasts a failed run, so the recovery unit after it needs a `timeout` here.")


def _doubt_of_pairs(own: Awaitable, target: Awaitable) -> str:
    """Why a run of `own` may wait for another run of the target than it did in JP1, or for none."""
    if not (own.pairs_by_date and target.pairs_by_date):
        return "A jobnet here runs several times a date, moves off closed days or has a start condition."
    ours, theirs = own.timetable, target.timetable
    if len({rule.has_date_in_doubt(each.setting) for each in (ours, theirs) for rule in each.rules.values()}) > 1:
        return "Only one of the two starts past 24:00, which JP1's 24-hour schedule dates a day later."
    if theirs.rules and not all(_has_a_run_for(rule, ours, theirs) for rule in ours.rules.values()):
        return f"{target.name} may have no run on some of this jobnet's dates. The wait lasts then, unless `date` is 0."
    return ""


def _has_a_run_for(rule: Rule, ours: Timetable, theirs: Timetable) -> bool:
    calendars = theirs.setting.calendars
    if calendars != ours.setting.calendars:
        return any(own.days == EVERY_DAY and (own.shift == "no" or not calendars) for own in theirs.rules.values())
    return any(own.covers(rule, bool(calendars)) for own in theirs.rules.values())


def take_connected_keys(root: UnitReader) -> None:
    """The keys of the root jobnet that a connector points to. Unless they synchronise the two, they change nothing."""
    root.text("ncn")
    is_connected, is_synchronous = (root.choice(key, ("y", "n"), "n") == "y" for key in ("ncl", "ncs"))
    if is_connected and is_synchronous:
        fix = "Add a `wait_for` for the units before that."
        root.mark(_CONNECTOR, f"With `ncs=y` it starts only once its connector has. {fix}", "ncs")


def conditions_of(unit: UnitReader, roots: Roots, taken: set[str]) -> list[Entry]:
    """A wait for each `eun`, to go before the unit. Their names are added to `taken`, the names beside them."""
    waits: list[Entry] = []
    given = unit.take("eun")
    if unit.choice("mm", ("and", "or"), "and") == "or" and len(given) > 1:
        unit.mark(_CONDITION, "With `mm=or` one unit is enough, and here all are awaited.", "mm")
    for parameter in given:
        if not (target := _target(unit.text_of(parameter), roots)):
            unit.mark(_CONDITION, f"{shown(parameter)} is in no root jobnet of this import. Import both.", parameter)
            continue
        unit.mark(_CONDITION, "Its wait is for the run of the same date. Check that JP1 picked that one.", parameter)
        name = spare_name(f"wait-for-{target['jobnet']}", taken)
        waits.append(Entry(name, {"wait_for": target}))
    return waits


def _target(path: str, roots: Roots) -> dict[str, str] | None:
    if path in roots:
        return {"jobnet": roots[path].name}
    for end in (end for end, character in enumerate(path[:1000]) if character == "/"):
        if path[:end] in roots and (inside := path[end:].strip("/ ")) and "${" not in inside:
            return {"jobnet": roots[path[:end]].name, "unit": inside}
    return None


def put_before(units: Iterable[Entry], waits: list[Entry]) -> None:
    """Make the units follow the waits too."""
    for entry in units if waits else ():
        earlier = entry.keys.get("after", [])
        names = [*([earlier] if isinstance(earlier, str) else earlier), *(wait.name for wait in waits)]
        entry.keys["after"] = names if len(names) > 1 else names[0]
