"""Drawing a jobnet's units from left to right, so that each stands after those that it waits for.

Many units with the very same links stand together in one frame, with one arrow for each link. Otherwise fifty jobs
side by side would make a tall, thin picture that is mostly arrows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from math import ceil, sqrt
from typing import NamedTuple

from rich.cells import cell_len

from jobnet.model.nodes import Node
from jobnet_manager.ui.web.graph.layers import Layers, Slot, place

_BOX_HEIGHT = 54
_NARROWEST, _WIDEST = 132, 280
_LETTER, _PADDING, _COUNT, _CONDITION = 10, 26, 52, 44
"""The room in a box for each letter of its name, for its margins, for a group's count of jobs, and for its `when`."""
_FEWEST_IN_A_FRAME = 6
_FRAME_GAP = 10
_LEAST_COLUMN_GAP, _MOST_COLUMN_GAP = 40, 96
_ARROW_GAP = 9


class Shape(NamedTuple):
    """All that the drawing takes from a unit."""

    after: tuple[int, ...]
    """Its predecessors, by position."""
    is_conditional: bool = False
    width: int = _NARROWEST

    @classmethod
    def of(cls, unit: Node) -> "Shape":
        width = round(_LETTER * cell_len(unit.name)) + _PADDING + (0 if unit.kind == "job" else _COUNT)
        is_conditional = unit.when != "succeeded"
        least = _NARROWEST + _CONDITION * is_conditional
        return cls(tuple(sorted(unit.after)), is_conditional, min(max(width, least), _WIDEST))


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Block(NamedTuple):
    """One unit's box, or a frame around the boxes of several."""

    area: Area
    boxes: dict[int, Area]
    """By the unit's position."""


class Edge(NamedTuple):
    earlier: int
    later: int
    """These two are positions among the blocks."""
    is_conditional: bool
    line: str
    head: str
    """These two are SVG paths."""


class Graph(NamedTuple):
    width: int
    height: int
    blocks: dict[int, Block]
    """By number, in the order of reading: down each column in turn."""
    edges: list[Edge]


@dataclass
class _Grid:
    """The boxes of one block, before it has a place."""

    units: list[int]
    box_width: int

    def __post_init__(self) -> None:
        self.gap = _FRAME_GAP if len(self.units) > 1 else 0
        across = max(1, round(sqrt(len(self.units) * _BOX_HEIGHT / self.box_width) - 0.25))
        self.rows = ceil(len(self.units) / across)
        self.width = ceil(len(self.units) / self.rows) * (self.box_width + self.gap) + self.gap
        self.height = self.rows * (_BOX_HEIGHT + self.gap) + self.gap

    def placed(self, x: int, y: int) -> Block:
        boxes = {}
        for number, unit in enumerate(self.units):
            column, row = divmod(number, self.rows)
            left, top = column * (self.box_width + self.gap), row * (_BOX_HEIGHT + self.gap)
            boxes[unit] = Area(x + self.gap + left, y + self.gap + top, self.box_width, _BOX_HEIGHT)
        return Block(Area(x, y, self.width, self.height), boxes)


@lru_cache(32)
def lay_out(shapes: tuple[Shape, ...]) -> Graph:
    """No box is over another, and no edge passes behind one."""
    grids = [_Grid(units, max(shapes[unit].width for unit in units)) for units in _alike(shapes)]
    grid_of = {unit: number for number, grid in enumerate(grids) for unit in grid.units}
    after = [sorted({grid_of[earlier] for earlier in shapes[grid.units[0]].after}) for grid in grids]
    layers = place(after, [grid.height for grid in grids])
    _even_out(grids, layers.columns)
    slots = [Slot(number, column) for number, column in enumerate(layers.columns)]
    halves = {slot: grid.height // 2 for slot, grid in zip(slots, grids, strict=True)}
    top = min(y - halves.get(slot, 1) for slot, y in layers.middles.items())
    middle = {slot: round(y - top) for slot, y in layers.middles.items()}
    sides = _sides(grids, layers)
    blocks = {
        slot.vertex: grids[slot.vertex].placed(sides[slot.column][0], middle[slot] - halves[slot])
        for slot in sorted(slots, key=lambda slot: (slot.column, middle[slot]))
    }
    edges = []
    for later, block in blocks.items():
        routes = sorted((layers.routes[earlier, later] for earlier in after[later]), key=lambda own: middle[own[-2]])
        step = min(_ARROW_GAP, (block.area.height - 12) / max(1, len(routes)))
        for number, route in enumerate(routes):
            levels = [middle[slot] for slot in route]
            levels[-1] += round(step * (number - (len(routes) - 1) / 2))
            start, is_conditional = blocks[route[0].vertex].area, shapes[grids[later].units[0]].is_conditional
            line, head = _paths(start.x + start.width, levels, sides[route[0].column : route[-1].column + 1])
            edges.append(Edge(route[0].vertex, later, is_conditional, line, head))
    return Graph(sides[-1][1], max(y + halves.get(slot, 1) for slot, y in middle.items()), blocks, edges)


def _alike(shapes: Sequence[Shape]) -> list[list[int]]:
    """The units of each block. An arrow to or from a frame is true of every unit in it."""
    successors = defaultdict[int, list[int]](list)
    for unit, shape in enumerate(shapes):
        for earlier in shape.after:
            successors[earlier].append(unit)
    kinds = defaultdict[object, list[int]](list)
    for unit, shape in enumerate(shapes):
        kinds[shape.after, shape.is_conditional, tuple(successors[unit])].append(unit)
    framed = [units for units in kinds.values() if len(units) >= _FEWEST_IN_A_FRAME]
    return sorted([*framed, *([unit] for units in kinds.values() if len(units) < _FEWEST_IN_A_FRAME for unit in units)])


def _even_out(grids: list[_Grid], columns: Sequence[int]) -> None:
    """Give the lone boxes of each column the same width."""
    lone = [number for number, grid in enumerate(grids) if len(grid.units) == 1]
    widest = {columns[number]: grids[number].width for number in sorted(lone, key=lambda number: grids[number].width)}
    for number in lone:
        grids[number] = _Grid(grids[number].units, widest[columns[number]])


def _sides(grids: Sequence[_Grid], layers: Layers) -> list[tuple[int, int]]:
    """The left and right of each column. The gap before it is wider where lines climb far, so that they stay apart."""
    widths, gaps = [0] * (max(layers.columns) + 1), [0] + [_LEAST_COLUMN_GAP] * max(layers.columns)
    for grid, column in zip(grids, layers.columns, strict=True):
        widths[column] = max(widths[column], grid.width)
    for left, right in (step for route in layers.routes.values() for step in pairwise(route)):
        climb = abs(layers.middles[right] - layers.middles[left])
        gaps[right.column] = max(gaps[right.column], min(_LEAST_COLUMN_GAP + round(climb / 8), _MOST_COLUMN_GAP))
    rights = accumulate(gap + width for gap, width in zip(gaps, widths, strict=True))
    return [(right - width, right) for right, width in zip(rights, widths, strict=True)]


def _paths(x: int, levels: Sequence[int], sides: Sequence[tuple[int, int]]) -> tuple[str, str]:
    """A line that is level within columns and bends between them, and its arrowhead."""
    line = f"M{x} {levels[0]}"
    for (y, next_y), ((_, right), (left, _)) in zip(pairwise(levels), pairwise(sides), strict=True):
        if y != next_y:
            bend = (right + left - 7) // 2
            line += f"H{right}C{bend} {y} {bend} {next_y} {left - 7} {next_y}"
    return f"{line}H{sides[-1][0] - 7}", f"M{sides[-1][0] - 1} {levels[-1]}l-7 -3.5v7z"
