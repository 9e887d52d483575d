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
from jobnet_manager.ui.timeline.spans import Span

_MOST_BARS = 2000
_MOST_LANES = 120
_MARKED = WENT_WRONG | {State.WARNING}


@dataclass
class Lane:
    name: str
    states: Counter[State]
    bars: shapes.Bars | None = None
    bands: list[shapes.Band] = field(default_factory=list)
    marks: list[list[shapes.Mark]] = field(default_factory=list)


@dataclass
class Chart:
    lanes: list[Lane]
    note: str = ""

    def legend(self) -> set[str]:
        """What there is to explain."""
        keys: set[str] = set()
        for lane in self.lanes:
            keys |= {row[0].state for row in lane.marks} | {f"{band.kind} count" for band in lane.bands if band.peak}
            keys |= {"limit" for band in lane.bands if band.limit == band.top}
            for span, _ in lane.bars.placed if lane.bars else ():
                keys |= {span.state, "critical"} if span.critical else {span.state}
            if lane.bars and lane.bars.with_waits and any(span.start != span.sent for span, _ in lane.bars.placed):
                keys.add(State.WAITING)
        return keys


def of_jobs(spans: Sequence[Span], axis: Axis) -> Chart:
    """The lanes with the fewest jobs get bars first, which leaves the most lanes with them."""
    groups, note = _grouped(spans)
    lanes, room = {}, _MOST_BARS
    for name in sorted(groups, key=lambda name: len(groups[name])):
        bars = shapes.bars(groups[name], axis) if len(groups[name]) <= room else None
        room -= len(bars.placed) if bars else 0
        lanes[name] = _job_lane(name, groups[name], bars, axis)
    return Chart([lanes[name] for name in groups], note)


def _job_lane(name: str, spans: Sequence[Span], bars: shapes.Bars | None, axis: Axis) -> Lane:
    drawn = {span for span, _ in bars.placed} if bars else ()
    bands = [] if bars else [shapes.band("running", spans, axis)]
    if not bars or not bars.with_waits:
        bands.append(shapes.band("waiting", spans, axis))
    marks = shapes.marks((span for span in spans if span.state in _MARKED and span not in drawn), axis)
    return Lane(name, Counter(span.state for span in spans), bars, [band for band in bands if band.peak], marks)


def _grouped(spans: Sequence[Span]) -> tuple[dict[str, list[Span]], str]:
    """By host and class, or by host if that makes too many lanes. Of too many hosts, the quietest share one."""
    places, note = _by_place(spans), ""
    if len(places) > _MOST_LANES:
        hosts: defaultdict[Placement, list[Span]] = defaultdict(list)
        for place, group in places.items():
            hosts[Placement(place.host)] += group
        places, note = hosts, "Each host's classes share its lane."
    kept = _most_telling(places)
    groups = {str(place): places[place] for place in kept}
    if len(kept) == len(places):
        return groups, note
    others = places.keys() - set(kept)
    groups[counted(len(others), "other")] = [span for place in sorted(others) for span in places[place]]
    return groups, f"{note} The last lane adds up the hosts that have the fewest jobs."


def of_loads(spans: Sequence[Span], limits: Mapping[Placement, Load], axis: Axis) -> Chart:
    """A job with a class counts in its host's lane too."""
    counted_in: defaultdict[Placement, list[Span]] = defaultdict(list)
    for place, group in _by_place(spans).items():
        for wider in {place, Placement(place.host)} & limits.keys():
            counted_in[wider] += group
    lanes = [_load_lane(place, counted_in[place], limits[place], axis) for place in _most_telling(counted_in)]
    left_out = len(counted_in) - len(lanes)
    return Chart(lanes, f"Not shown: the {left_out:,} hosts and classes with the fewest jobs." if left_out else "")


def _load_lane(place: Placement, spans: Sequence[Span], load: Load, axis: Axis) -> Lane:
    running = shapes.band("running", spans, axis, load.max_running)
    waiting = shapes.band("waiting", spans, axis, load.max_waiting)
    refused = shapes.marks((span for span in spans if span.state is State.FAILED_TO_START), axis)
    bands = [running, waiting] if waiting.peak else [running]
    return Lane(str(place), Counter(span.state for span in spans), None, bands, refused)


def _by_place(spans: Sequence[Span]) -> dict[Placement, list[Span]]:
    places: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in spans:
        places[span.host, span.class_name].append(span)
    return {Placement(*place): group for place, group in places.items()}


def _most_telling(places: Mapping[Placement, Sequence[Span]]) -> list[Placement]:
    """Those that get a lane: any in trouble, then the busiest. They come with host2 before host10."""

    def interest(place: Placement) -> tuple[bool, int]:
        return any(span.state in WENT_WRONG for span in places[place]), len(places[place])

    def natural(place: Placement) -> list[str]:
        return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), part) for part in place]

    return sorted(sorted(places, key=interest, reverse=True)[:_MOST_LANES], key=natural)
