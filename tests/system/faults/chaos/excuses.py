"""What the promises excuse, each for the attempts or runs concerned and no others.

Nothing excuses a second start, a `failed_to_start` of a job that ran, a passed class or host limit, a wrong exit code
or output, an unended run or a leftover slot. In any mode, an attempt that held a slot when its host's journal was
damaged may be left with no exit code. The harsh mode has these besides:

- A killed keeper or a host given up on can leave an attempt with no exit code. It must then be `lost` or `killed`.
- An attempt that was given up on has ended for its jobnet. It no longer counts for `max_parallel`, and may start late.
- A restore forgets the orders since its copy, and the runs since then of which no job has started.
  A job whose kill it forgot may then start, even though what comes after it has begun.
- It may forget the earlier attempts of a host group's job.
- The jobs of a run that came back without its definition hold no resource.
- A forgotten attempt counts for nothing until the loss is noticed, nor if it is withdrawn before its host is heard.
"""

import sys
from collections import defaultdict

from tests.system.faults.chaos.evidence import given_up_on
from tests.system.faults.chaos.jobnets import ON_FILE

ALWAYS = range(sys.maxsize)


def given_up(evidence):
    return given_up_on(evidence.reports).union(*(restore.given_up for restore in evidence.restores))


def unknown_to_the_manager(evidence):
    """The attempts that a restore hid, each with the numbers of the sightings at which it does not count."""
    unknown = {}
    for restore in evidence.restores:
        for attempt in restore.starts | restore.holders:
            is_withdrawn = any(map(_is_withdrawn, evidence.reports.get(attempt, ())))
            until = sys.maxsize if is_withdrawn else restore.paused_at or restore.at
            unknown.setdefault(attempt, range(restore.at, until))
    return unknown


def without_definition(evidence):
    """Likewise for the attempts that had begun in runs that were submitted since the copy."""
    return {
        attempt: range(restore.at, sys.maxsize)
        for restore in reversed(evidence.restores)
        for attempt in restore.starts | restore.holders
        if attempt.run in restore.runs and restore.runs[attempt.run].name != ON_FILE
    }


def revived(evidence):
    """The attempts that started after a kill that a restore may have forgotten, and that it would have prevented."""
    kills = defaultdict(list)
    for order in evidence.orders:
        if order.action == "kill" and order.may_be_forgotten:
            kills[order.run].append(order)
    return {
        seen.attempt
        for at, seen in enumerate(evidence.sightings)
        for kill in kills.get(seen.attempt.run, ())
        if seen.exit_code is None and kill.covers(seen.attempt.path)
        if any(kill.asked_at <= restore.at <= at for restore in evidence.restores)
    }


def forgotten_runs(evidence):
    newer = set().union(*(restore.runs for restore in evidence.restores))
    return newer - {sighting.attempt.run for sighting in evidence.sightings}


def forgotten_attempts(evidence):
    return {
        attempt
        for restore in evidence.restores
        for attempt in restore.starts | restore.holders
        if len(evidence.demands_of(attempt).hosts) > 1
        and (final := evidence.finals.get((attempt.run, attempt.path)))
        and final.attempt > attempt.number
    }


def _is_withdrawn(record):
    return record.reported_late or (record.reason in ("host_unreachable", "requested") and not record.pid)
