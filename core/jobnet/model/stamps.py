"""A stamp stands for how something was when a person looked. An action that brings one applies only to that.

It follows from what would make a person decide otherwise, so the mere progress of a group's jobs leaves it alone.
"""

from hashlib import sha256

import msgspec

from jobnet.errors import Outdated
from jobnet.model.dates import DateRecord
from jobnet.model.pauses import Pauses
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import ENDED, State


def unit_stamp(run: RunRecord, record: UnitRecord, is_job: bool = False) -> str:
    """The record of a run that is set aside does not count, as it may be unreadable."""
    if run.set_aside:
        return _digest(run.set_aside, run.state, run.rerun_at)
    state = State.WAITING if record.state is State.SENT else record.state
    if is_job:
        own: object = record.attempt, record.reported_late, record.marked and record.message
    else:
        own = run.rerun_at, state in ENDED and sorted((record.counts or {}).items())
    return _digest(state, record.held, record.skip, own)


def date_stamp(record: DateRecord) -> str:
    """Of a date whose run is yet to come."""
    return _digest(record.run, record.skipped, [order.id for order in record.orders_ahead])


def pause_stamp(pauses: Pauses) -> str:
    """Of the cluster's present pause. Another pause, such as one after a restore, is for another person to end."""
    return _digest(pauses.since)


def require_as_seen(seen: str, stamp: str, subject: str, now: str = "") -> None:
    """Raises Outdated if `seen` is given and is another stamp. `now` is the subject's state, in words."""
    if seen and seen != stamp:
        state = f" It is now {now}." if now else ""
        raise Outdated(f"{subject} has changed since you saw it, so nothing was done.{state} Look at it again.")


def _digest(*facts: object) -> str:
    return sha256(msgspec.json.encode(facts)).hexdigest()[:12]
