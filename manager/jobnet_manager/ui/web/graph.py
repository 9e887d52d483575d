"""Laying a jobnet's units out from left to right, so that each stands after those that it waits for."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

_BOX_WIDTH, _BOX_HEIGHT = 176, 68
_COLUMN_GAP, _ROW_GAP = 44, 14


class Slot(NamedTuple):
    """A unit's box in its own column or, in a later one, the gap that lets its edges pass."""

    unit: int
    column: int


class Graph(NamedTuple):
    width: int
    height: int
    corners: list[tuple[int, int]]
    """The top left of each unit's box."""
    edges: dict[tuple[int, int], str]
    """An SVG path for each predecessor and successor."""
    box_width: int = _BOX_WIDTH
    box_height: int = _BOX_HEIGHT


def lay_out(after: Sequence[Sequence[int]]) -> Graph:
    """`after` holds each unit's predecessors, by position. No edge passes behind a box."""
    column: dict[int, int] = {}
    for unit in TopologicalSorter(dict(enumerate(after))).static_order():
        column[unit] = max((column[earlier] + 1 for earlier in after[unit]), default=0)
    boxes = [Slot(unit, column[unit]) for unit in range(len(after))]
    routes = {
        (earlier, unit): [*(Slot(earlier, passed) for passed in range(column[earlier], column[unit])), boxes[unit]]
        for unit in range(len(after))
        for earlier in after[unit]
    }
    middle = _middles(boxes, list(routes.values()))
    top = min(middle.values()) - _BOX_HEIGHT // 2
    middle = {slot: y - top for slot, y in middle.items()}
    return Graph(
        _left(max(column.values())) + _BOX_WIDTH,
        max(middle.values()) + _BOX_HEIGHT // 2,
        [(_left(box.column), middle[box] - _BOX_HEIGHT // 2) for box in boxes],
        {ends: _path(route, middle) for ends, route in routes.items()},
    )


def _middles(boxes: list[Slot], routes: list[list[Slot]]) -> dict[Slot, int]:
    """Column by column, each slot as near as there is room to the mean height of those that lead to it."""
    feeders: dict[Slot, set[Slot]] = {box: set() for box in boxes}
    for left, right in (step for route in routes for step in pairwise(route)):
        feeders.setdefault(right, set()).add(left)
    columns, heights, middle = defaultdict(list), dict.fromkeys(boxes, _BOX_HEIGHT), dict[Slot, int]()
    for slot in feeders:
        columns[slot.column].append(slot)
    for _, slots in sorted(columns.items()):
        wanted = {slot: fmean([middle[feeder] for feeder in feeders[slot]] or [0]) for slot in slots}
        placed, floor = {}, float("-inf")
        for slot in sorted(slots, key=wanted.__getitem__):
            half = heights.get(slot, 0) / 2
            placed[slot] = max(wanted[slot], floor + half)
            floor = placed[slot] + half + _ROW_GAP
        pushed = fmean(placed[slot] - wanted[slot] for slot in slots)
        middle |= {slot: round(y - pushed) for slot, y in placed.items()}
    return middle


def _path(route: list[Slot], middle: dict[Slot, int]) -> str:
    path = f"M{_left(route[0].column) + _BOX_WIDTH} {middle[route[0]]}"
    for left, right in pairwise(route):
        bend = _left(right.column) - _COLUMN_GAP // 2
        path += f"H{_left(left.column) + _BOX_WIDTH}C{bend} {middle[left]} {bend} {middle[right]} "
        path += f"{_left(right.column) - 6} {middle[right]}"
    return f"{path}h5m-5 -4l5 4l-5 4"


def _left(column: int) -> int:
    return column * (_BOX_WIDTH + _COLUMN_GAP)
