"""What a backfill did."""

from msgspec import Struct


class DatedRun(Struct):
    id: str
    date: str


class LeftOut(Struct):
    date: str
    reason: str
    """A sentence that names the date."""


class Backfill(Struct):
    """Both lists are oldest first. A date on which the rule does not tick is in neither."""

    started: list[DatedRun]
    left_out: list[LeftOut]
