"""Sorting jobs into lanes, and choosing how much detail each lane can have."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobnet.model.admission import Load
from jobnet.model.placement import Placement
from jobnet.model.states import WENT_WRONG, State
from jobnet.text import counted
from jobnet_manager.ui.timeline import shapes
from jobnet_manager.ui.timeline.axis import Axis
from jobnet_manager.ui.timeline.bars import Bars, Naming, place_bars
from jobnet_manager.ui.timeline.spans import Span

_MOST_BARS = 2000
_MOST_NAMED = 300
_MOST_ON_A_PHONE = 12
_PHONE_PX, _WIDE_PX = 300, 720
_MOST_LANES = 120
_MARKED = WENT_WRONG | {State.WARNING}


@dataclass
class Lane:
    name: str
    states: Counter[State]
    bars: Bars | None = None
    bands: list[shapes.Band] = field(default_factory=list)
    marks: list[list[shapes.Mark]] = field(default_factory=list)


@dataclass
class Chart:
    lanes: list[Lane]
    note: str = ""
    unit: str = "job"
    """What each bar stands for."""
    is_wide: bool = False
    """Whether its names need more room than a phone has."""

    def legend(self) -> set[str]:
        """The kinds of shape that the chart holds, and so that its legend must explain."""
        keys: set[str] = set()
        for lane in self.lanes:
            keys |= {row[0].first.state for row in lane.marks} | {
                f"{band.kind} count" for band in lane.bands if band.peak
            }
            keys |= {"limit" for band in lane.bands if band.limit == band.top}
            spans = [bar.span for bar in lane.bars.placed] if lane.bars else []
            for span in spans:
                keys |= {span.state, "critical"} if span.critical else {span.state}
            if lane.bars and lane.bars.with_waits and any(span.start != span.sent for span in spans):
                keys.add(State.WAITING)
        return keys


def of_jobs(spans: Sequence[Span], axis: Axis) -> Chart:
    groups, note = _grouped(spans)
    is_wide = len(spans) > _MOST_ON_A_PHONE
    lanes = _lanes(groups, axis, _WIDE_PX if is_wide else _PHONE_PX)
    has_names = any(bar.name for lane in lanes if lane.bars for bar in lane.bars.placed)
    return Chart(lanes, note, is_wide=is_wide and has_names)


def of_runs(groups: Mapping[str, Sequence[Span]], axis: Axis) -> Chart:
    """A lane for each name, in the order given. Of too many, those that end first share one."""
    by_end = sorted(groups, key=lambda name: -max(span.until(axis.now) for span in groups[name]))
    if not (others := by_end[_MOST_LANES:]):
        return Chart(_lanes(groups, axis), unit="run")
    shared, own = [span for name in others for span in groups[name]], set(by_end[:_MOST_LANES])
    kept = {counted(len(others), "other"): shared} | {name: spans for name, spans in groups.items() if name in own}
    return Chart(_lanes(kept, axis), "The first lane adds up the jobnets that end first.", "run")


def _lanes(groups: Mapping[str, Sequence[Span]], axis: Axis, plot_px: int | None = None) -> list[Lane]:
    """Bars and names are limited, and go to the smallest lanes first. Bars get names only in a plot of known width."""
    lanes, room = {}, _MOST_BARS
    for name in sorted(groups, key=lambda name: len(groups[name])):
        naming = Naming(plot_px, _MOST_BARS - room + len(groups[name]) <= _MOST_NAMED) if plot_px else None
        bars = place_bars(groups[name], axis, naming) if len(groups[name]) <= room else None
        room -= len(bars.placed) if bars else 0
        lanes[name] = _job_lane(name, groups[name], bars, axis)
    return [lanes[name] for name in groups]


def _job_lane(name: str, spans: Sequence[Span], bars: Bars | None, axis: Axis) -> Lane:
    drawn = {bar.span for bar in bars.placed} if bars else ()
    bands = [] if bars else [shapes.band("running", spans, axis)]
    if not bars or not bars.with_waits:
        bands.append(shapes.band("waiting", spans, axis))
    marks = shapes.marks((span for span in spans if span.state in _MARKED and span not in drawn), axis)
    return Lane(name, Counter(span.state for span in spans), bars, [band for band in bands if band.peak], marks)


def _grouped(spans: Sequence[Span]) -> tuple[dict[str, list[Span]], str]:
    """The spans of each lane, and a note for the reader if lanes were merged.

    A lane is a host and class, or a whole host if that makes too many. Of too many hosts, the quietest share one.
    """
    placements, note = _by_placement(spans), ""
    if len(placements) > _MOST_LANES:
        hosts: defaultdict[Placement, list[Span]] = defaultdict(list)
        for placement, group in placements.items():
            hosts[Placement(placement.host)] += group
        placements, note = hosts, "Each host's classes share its lane."
    kept = _given_a_lane(placements)
    groups = {str(placement): placements[placement] for placement in kept}
    if len(kept) == len(placements):
        return groups, note
    others = placements.keys() - set(kept)
    groups[counted(len(others), "other")] = [span for placement in sorted(others) for span in placements[placement]]
    return groups, f"{note} The last lane adds up the hosts that have the fewest jobs."


def of_loads(spans: Sequence[Span], limits: Mapping[Placement, Load], axis: Axis) -> Chart:
    """A chart of counts against limits. A job with a class counts in its host's lane too."""
    counted_in: defaultdict[Placement, list[Span]] = defaultdict(list)
    for placement, group in _by_placement(spans).items():
        for wider in {placement, Placement(placement.host)} & limits.keys():
            counted_in[wider] += group
    lanes = [
        _load_lane(placement, counted_in[placement], limits[placement], axis) for placement in _given_a_lane(counted_in)
    ]
    left_out = len(counted_in) - len(lanes)
    return Chart(lanes, f"Not shown: the {left_out:,} hosts and classes with the fewest jobs." if left_out else "")


def _load_lane(placement: Placement, spans: Sequence[Span], load: Load, axis: Axis) -> Lane:
    running = shapes.band("running", spans, axis, load.max_running)
    waiting = shapes.band("waiting", spans, axis, load.max_waiting)
    refused = shapes.marks((span for span in spans if span.state is State.FAILED_TO_START), axis)
    bands = [running, waiting] if waiting.peak else [running]
    return Lane(str(placement), Counter(span.state for span in spans), None, bands, refused)


def _by_placement(spans: Sequence[Span]) -> dict[Placement, list[Span]]:
    placements: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in spans:
        placements[span.host, span.class_name].append(span)
    return {Placement(*placement): group for placement, group in placements.items()}


def _given_a_lane(placements: Mapping[Placement, Sequence[Span]]) -> list[Placement]:
    """Choose who gets a lane: any in trouble, then the busiest. The result has host2 before host10."""

    def interest(placement: Placement) -> tuple[bool, int]:
        return any(span.state in WENT_WRONG for span in placements[placement]), len(placements[placement])

    def natural(placement: Placement) -> list[str]:
        return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), part) for part in placement]

    return sorted(sorted(placements, key=interest, reverse=True)[:_MOST_LANES], key=natural)
