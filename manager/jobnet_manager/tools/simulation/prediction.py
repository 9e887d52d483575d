"""All that a simulation finds: the batch as configured, the same with room for every job, and a sweep."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jobnet.model.placement import Placement
from jobnet.model.states import ENDED_WELL
from jobnet_manager.tools.simulation.critical_path import Link, critical_path
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.scenario import Scenario


class LimitUse(NamedTuple):
    """How much of one host's or class's limits the batch used, and would need."""

    max_running: int
    max_waiting: int
    peak_running: int
    peak_waiting: int
    refused: int
    max_waiting_needed: int


class Sweep(NamedTuple):
    """The values of one `max_running` to try."""

    placement: Placement
    values: Sequence[int]


class SweepPoint(NamedTuple):
    max_running: int
    makespan: int | None
    max_waiting_needed: int
    late: bool
    ends_well: bool
    """Whether every run does. A batch that fails may end early, but it meets no deadline."""


@dataclass(frozen=True)
class Prediction:
    playback: Playback
    unbounded: Playback
    """The same batch with no `max_waiting`. This is `playback` itself if that refused nothing."""
    limits: dict[Placement, LimitUse]
    critical_path: list[Link]
    sweep: Sweep | None
    points: list[SweepPoint]


def predict(scenario: Scenario, sweep: Sweep | None = None) -> Prediction:
    """Play the scenario. If it refuses jobs, play it again with unbounded waiting to learn how much is needed.

    Counting the refusals would not tell: a job that is let in also brings the jobs after it.
    """
    playback, with_room = Playback(scenario), scenario.with_unbounded_waiting()
    unbounded = Playback(with_room) if playback.refused else playback
    needed = unbounded.peaks()
    limits = {
        placement: LimitUse(
            peak.max_running,
            peak.max_waiting,
            peak.running,
            peak.waiting,
            playback.refused[placement],
            needed[placement].waiting,
        )
        for placement, peak in playback.peaks().items()
    }
    points = [_point(with_room, sweep.placement, value) for value in sweep.values] if sweep else []
    return Prediction(playback, unbounded, limits, critical_path(playback), sweep, points)


def _point(scenario: Scenario, placement: Placement, max_running: int) -> SweepPoint:
    gc.collect(0)  # The last point's units refer to each other, and the command turns automatic collection off.
    playback = Playback(scenario.with_limit(placement, max_running=max_running))
    late = any(run.record.late for run in playback.runs)
    ends_well = all(run.root.record.state in ENDED_WELL for run in playback.runs)
    return SweepPoint(max_running, playback.makespan, playback.peaks()[placement].waiting, late, ends_well)
