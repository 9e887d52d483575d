"""All that a simulation finds: the batch as configured, the same with room for every job, and a sweep."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jobnet.model.placement import Placement
from jobnet_manager.tools.simulation.critical_path import Link, critical_path
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.scenario import Scenario


class LimitUse(NamedTuple):
    max_running: int
    max_waiting: int
    peak_running: int
    peak_waiting: int
    refused: int
    max_waiting_needed: int


class Sweep(NamedTuple):
    place: Placement
    values: Sequence[int]


class SweepPoint(NamedTuple):
    max_running: int
    makespan: int | None
    max_waiting_needed: int
    late: bool


@dataclass(frozen=True)
class Prediction:
    played: Playback
    roomy: Playback
    """With waiting unbounded. It is `played` itself if that refused nothing."""
    limits: dict[Placement, LimitUse]
    critical_path: list[Link]
    sweep: Sweep | None
    points: list[SweepPoint]


def predict(scenario: Scenario, sweep: Sweep | None = None) -> Prediction:
    """The room that is needed comes from a second play: a job that is let in also brings those after it."""
    played, unbounded = Playback(scenario), scenario.with_unbounded_waiting()
    roomy = Playback(unbounded) if played.refused else played
    needed = roomy.peaks()
    limits = {
        place: LimitUse(
            peak.max_running, peak.max_waiting, peak.running, peak.waiting, played.refused[place], needed[place].waiting
        )
        for place, peak in played.peaks().items()
    }
    points = [_point(unbounded, sweep.place, value) for value in sweep.values] if sweep else []
    return Prediction(played, roomy, limits, critical_path(played), sweep, points)


def _point(scenario: Scenario, place: Placement, max_running: int) -> SweepPoint:
    gc.collect(0)  # The last point's units refer to each other, and the command turns automatic collection off.
    played = Playback(scenario.with_limit(place, max_running=max_running))
    late = any(run.record.late for run in played.runs)
    return SweepPoint(max_running, played.makespan, played.peaks()[place].waiting, late)
