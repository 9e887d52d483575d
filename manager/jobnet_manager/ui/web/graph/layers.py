"""Placing the vertices of a directed graph in columns, with few crossings and with lines as level as can be.

These are the steps of Sugiyama's method: a column for each vertex, an order within each column, and then heights.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean, median
from typing import NamedTuple

_VERTEX_GAP, _LINE_GAP = 18, 12
_ROUNDS = 6
_MOST_EFFORT = 12_000
"""Slots times rounds. A tangle too large to read gets fewer rounds."""


class Slot(NamedTuple):
    """A vertex in its own column or, in a later one, the gap that lets its edges pass."""

    vertex: int
    column: int


class Layers(NamedTuple):
    columns: list[int]
    """Of each vertex."""
    routes: dict[tuple[int, int], list[Slot]]
    """For each edge, a slot in every column from its start to its end."""
    middles: dict[Slot, float]


Neighbours = Mapping[Slot, Sequence[Slot]]


def place(after: Sequence[Sequence[int]], heights: Sequence[int]) -> Layers:
    """`after` holds each vertex's predecessors, by position."""
    column = _columns(after)
    own = [Slot(vertex, number) for vertex, number in enumerate(column)]
    routes = {
        (earlier, later): [*(Slot(earlier, passed) for passed in range(column[earlier], column[later])), own[later]]
        for later in range(len(after))
        for earlier in after[later]
    }
    left, right = defaultdict[Slot, list[Slot]](list), defaultdict[Slot, list[Slot]](list)
    for first, second in dict.fromkeys(step for route in routes.values() for step in pairwise(route)):
        left[second].append(first)
        right[first].append(second)
    stacks: list[list[Slot]] = [[] for _ in range(max(column) + 1)]
    for slot in dict.fromkeys([*own, *left]):
        stacks[slot.column].append(slot)
    rounds = min(_ROUNDS, _MOST_EFFORT // sum(map(len, stacks)))
    stacks = _untangled(stacks, left, right, rounds)
    return Layers(column, routes, _middles(stacks, dict(zip(own, heights, strict=True)), left, right, rounds))


def _columns(after: Sequence[Sequence[int]]) -> list[int]:
    """As far left as each can stand, unless standing further right shortens more edges than it lengthens."""
    order = list(TopologicalSorter(dict(enumerate(after))).static_order())
    column, successors = [0] * len(after), defaultdict[int, list[int]](list)
    for vertex in order:
        for earlier in after[vertex]:
            column[vertex] = max(column[vertex], column[earlier] + 1)
            successors[earlier].append(vertex)
    for vertex in reversed(order):
        if len(successors[vertex]) > len(after[vertex]):
            column[vertex] = min(column[later] for later in successors[vertex]) - 1
    return column


def _untangled(stacks: list[list[Slot]], left: Neighbours, right: Neighbours, rounds: int) -> list[list[Slot]]:
    """Sweep to and fro, sorting each column by where its neighbours are, and keep the order with fewest crossings."""
    tried = [stacks]
    for _ in range(rounds):
        tried.append(_swept(tried[-1], left))
        tried.append(_swept(tried[-1][::-1], right)[::-1])
    return min([*tried, _swept(tried[-1], left)], key=lambda order: _crossings(order, right))


def _swept(stacks: list[list[Slot]], neighbours: Neighbours) -> list[list[Slot]]:
    swept = stacks[:1]
    for stack in stacks[1:]:
        rank = {slot: number for number, slot in enumerate(swept[-1])}
        linked = (slot for slot in stack if neighbours[slot])
        moved = iter(sorted(linked, key=lambda slot: fmean([rank[other] for other in neighbours[slot]])))
        swept.append([next(moved) if neighbours[slot] else slot for slot in stack])
    return swept


def _crossings(stacks: list[list[Slot]], right: Neighbours) -> int:
    count = 0
    for stack, following in pairwise(stacks):
        rank, reached = {slot: number for number, slot in enumerate(following)}, list[int]()
        for end in (end for slot in stack for end in sorted(rank[other] for other in right[slot])):
            count += len(reached) - bisect_right(reached, end)
            insort(reached, end)
    return count


def _middles(
    stacks: list[list[Slot]], heights: Mapping[Slot, int], left: Neighbours, right: Neighbours, rounds: int
) -> dict[Slot, float]:
    """Sweep to and fro, bringing each slot as near as there is room to the level of its neighbours."""
    middle: dict[Slot, float] = {}
    rooms = [[heights[slot] + _VERTEX_GAP if slot in heights else _LINE_GAP for slot in stack] for stack in stacks]
    for order, neighbours in [*[(stacks, left), (stacks[::-1], right)] * rounds, (stacks, left)]:
        for stack in order:
            wanted = [median([middle.get(other, 0) for other in neighbours[slot] or [slot]]) for slot in stack]
            middle |= zip(stack, _spread(wanted, rooms[stack[0].column]), strict=True)
    for stack, room in zip(stacks, rooms, strict=True):
        _close_up(stack, room, middle, {slot: right[slot] for slot in stack if right[slot] and not left[slot]})
    return middle


def _close_up(stack: Sequence[Slot], room: Sequence[int], middle: dict[Slot, float], loose: Neighbours) -> None:
    """Move each slot that nothing leads to as near to what follows it as it can go without pushing another."""
    for number in [*range(len(stack)), *reversed(range(len(stack)))]:
        if (slot := stack[number]) in loose:
            level = median([middle[other] for other in loose[slot]])
            if number > 0:
                level = max(level, middle[stack[number - 1]] + (room[number - 1] + room[number]) / 2)
            if number + 1 < len(stack):
                level = min(level, middle[stack[number + 1]] - (room[number + 1] + room[number]) / 2)
            middle[slot] = level


def _spread(wanted: Sequence[float], room: Sequence[int]) -> list[float]:
    """The nearest places to those wanted that keep the order and give each its room. Those that touch move as one."""
    offsets = list(accumulate(((above + below) / 2 for above, below in pairwise(room)), initial=0.0))
    clumps: list[tuple[float, int]] = []
    for want, offset in zip(wanted, offsets, strict=True):
        total, count = want - offset, 1
        while clumps and clumps[-1][0] / clumps[-1][1] > total / count:
            above = clumps.pop()
            total, count = total + above[0], count + above[1]
        clumps.append((total, count))
    starts = (total / count for total, count in clumps for _ in range(count))
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]
