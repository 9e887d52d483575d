"""A prediction in tables, which the terminal and the page share."""

from typing import NamedTuple

from jobnet.model.states import State
from jobnet.model.times import format_duration
from jobnet.text import counted
from jobnet_manager.tools.simulation.critical_path import Link
from jobnet_manager.tools.simulation.prediction import Prediction, SweepPoint

_MOST_LINKS = 15
_MOST_LIMITS = 20


class Table(NamedTuple):
    title: str
    summary: str
    header: list[str]
    rows: list[list[str]]
    left_out: str = ""


def critical_path_table(prediction: Prediction) -> Table:
    links = prediction.critical_path
    running, waiting = sum(link.running for link in links), sum(link.waits.total() for link in links)
    longest = {link.job for link in sorted(links, key=lambda link: -link.running - link.waits.total())[:_MOST_LINKS]}
    rows = [_link_row(link, prediction) for link in links if link.job in longest]
    return Table(
        "Critical path",
        f"{format_duration(running)} running and {format_duration(waiting)} waiting",
        ["job", "ends at", "runs", "waits", "for"],
        rows,
        f"And {counted(len(links) - len(rows), 'shorter job')}." if len(links) > len(rows) else "",
    )


def _link_row(link: Link, prediction: Prediction) -> list[str]:
    return [
        prediction.playback.durations.label(link.job),
        format_duration(link.job.record.ended_at or 0),
        format_duration(link.running) if link.running else "",
        format_duration(link.waits.total()) if link.waits else "",
        ", then ".join(link.waits),
    ]


def limits_table(prediction: Prediction) -> Table:
    """The hosts and classes that jobs use. If there are very many, those that are most short of room."""
    limits = prediction.limits
    used = [placement for placement, use in limits.items() if use.peak_running or use.max_waiting_needed]
    used.sort(key=lambda placement: (-limits[placement].refused, -limits[placement].max_waiting_needed))
    shown = set(used[:_MOST_LIMITS])
    rows = [
        [
            str(placement),
            f"{use.peak_running:,} of {use.max_running:,}",
            f"{use.peak_waiting:,} of {use.max_waiting:,}",
            f"{use.refused:,}",
            f"{use.max_waiting_needed:,}",
        ]
        for placement, use in limits.items()
        if placement in shown
    ]
    left_out = f"And {len(used) - len(rows):,} more, which --json lists." if len(used) > len(rows) else ""
    header = ["host or class", "peak running", "peak waiting", "refused", "max_waiting needed"]
    return Table("Limits", "", header, rows, left_out)


def refusals_table(prediction: Prediction) -> Table:
    """Every job that would fail to start, where the findings name only the first few."""
    playback = prediction.playback
    rows = [
        [playback.durations.label(job), format_duration(job.record.ended_at or 0), job.record.message or ""]
        for job in playback.jobs()
        if job.record.state is State.FAILED_TO_START
    ]
    return Table(f"{counted(len(rows), 'job')} that would fail to start", "", ["job", "at", "why"], rows)


def sweep_table(prediction: Prediction) -> Table:
    points = prediction.points
    rows = [
        [f"{point.max_running:,}", ending(point), f"{point.max_waiting_needed:,}", "missed" if point.late else ""]
        for point in points
    ]
    header = ["max_running", "ends after", "max_waiting needed", "deadline"]
    if not any(point.late for point in points):
        header, rows = header[:-1], [row[:-1] for row in rows]
    placement = prediction.sweep.placement if prediction.sweep else ""
    return Table(f"Sweep of {placement}", _sweep_summary(points), header, rows)


def ending(point: SweepPoint) -> str:
    if point.makespan is None:
        return "never"
    return format_duration(point.makespan) + ("" if point.ends_well else ", failed")


def _sweep_summary(points: list[SweepPoint]) -> str:
    if all(point.makespan is None for point in points):
        return "the batch never ends"
    if not (ended := [point for point in points if point.ends_well]):
        return "the batch ends well at no value"
    best = min(point.makespan or 0 for point in ended)
    enough = next(point for point in ended if (point.makespan or 0) <= 1.01 * best)
    told = f"{enough.max_running:,} comes within 1% of the earliest end"
    if not any(point.late for point in points):
        return told
    in_time = next((point for point in ended if not point.late), None)
    if in_time:
        return f"{told}; {in_time.max_running:,} is the least that meets every deadline"
    return f"{told}; no value meets every deadline"
