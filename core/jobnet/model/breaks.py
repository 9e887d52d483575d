"""Breaks of the broker, and what is known of the writes that it lost in one.

A break is any moment at which the broker may have lost writes: it started, failed over, or went back under a manager.
Most lose nothing, but only the hosts' journals can show that. So each host is unheard until it has looked.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from jobnet.model.records import RunRecord
from jobnet.model.times import format_duration
from jobnet.text import counted, listed

RETIRED = 2**53
"""In place of a break's number, for a host that nobody waits to hear from."""
_MOST_NAMED = 4


class Break(Struct, frozen=True):
    number: int = 0
    at: int = 0

    def follows(self, run: RunRecord) -> bool:
        """Whether the run is old: hosts may have had attempts of it that the broker no longer knows."""
        return (run.due_at or run.submitted_at) < self.at


class Restore(Struct):
    """Lost writes, whether a restore lost them or anything else. Times are on the broker's clock."""

    break_number: int
    noticed_at: int
    noticed_by: str
    back_to: int
    """The last time at which a manager led, as far as the broker remembers. 0 if it was emptied."""
    paused_since: int = 0
    """Tells the pause that it caused from any later one."""
    runs: int = 0
    """How many forgotten runs have come back."""
    runs_without_definition: int = 0
    attempts: int = 0
    """How many attempts the hosts knew and the broker did not."""
    examples: list[str] = []
    """The first few runs that those are of."""

    def note_run(self, run: RunRecord) -> None:
        if len(self.examples) < _MOST_NAMED and (named := f"{run.id} ({run.name})") not in self.examples:
            self.examples.append(named)

    def in_words(self) -> str:
        return (
            f"The cluster paused itself, as the broker has lost writes: {self.how_far()} {self._what_hosts_know()} "
            "Deploys, holds, skips, kills and removed tokens since then may have been undone. "
            "Repeat those, and then go on with `jobnet resume`."
        )

    def how_far(self) -> str:
        if not self.back_to:
            return "it was emptied, or restored from a copy that no manager had used."
        when = datetime.fromtimestamp(self.back_to // 1000, UTC)
        span = format_duration(max(0, self.noticed_at - self.back_to))
        return f"as after a restore, it went back about {span}, to {when:%Y-%m-%d %H:%M:%S} UTC."

    def _what_hosts_know(self) -> str:
        if not (self.attempts or self.runs):
            return "No host has so far told of a job that it had forgotten."
        more = " and others" if len(self.examples) == _MOST_NAMED else ""
        named = f", of {', '.join(self.examples)}" if self.examples else ""
        known = f"Hosts know {counted(self.attempts, 'attempt')} that it had forgotten{named}"
        back = f" {counted(self.runs, 'forgotten run')} came back." if self.runs else ""
        if self.runs_without_definition:
            back = (
                f"{back[:-1]}, {self.runs_without_definition:,} of them `lost` for want of a definition: "
                "see `jobnet runs --state lost`."
            )
        return f"{known}{more}.{back}"


class Breaks(Struct):
    replication_id: str = ""
    """The broker's `master_replid`, which changes at each start and failover."""
    seen_at: int = 0
    """A time at which it had that id."""
    latest: Break = Break()
    unsure: Break = Break()
    """The latest that no majority of nodes has vouched for."""
    noticed_at: int = 0
    back_to: int = 0
    """These two are of the latest break, and `back_to` is as in `Restore`."""
    restore: Restore | None = None
    heard: dict[str, int] = {}
    """For each host, the number of the latest break since which it has been heard. It is stored apart."""

    @property
    def present_restore(self) -> Restore | None:
        """What is known to have been lost in the latest break."""
        return self.restore if self.restore and self.restore.break_number == self.latest.number else None

    def is_heard(self, host: str) -> bool:
        return self.heard.get(host, 0) >= self.latest.number

    def was_ever_heard(self, host: str) -> bool:
        """If not, the host may know runs from before the broker was emptied, whose seals can no longer be checked."""
        return self.heard.get(host, 0) > 0

    def may_have_run_unseen(self, run: RunRecord, host: str) -> bool:
        """Whether the host may have started an attempt of the run that the broker takes for unstarted."""
        return self.latest.follows(run) and not self.is_heard(host)

    def awaited_members(self, run: RunRecord, members: Iterable[str]) -> list[str]:
        """The members of a host group that may have run a job of this run. While there are any, none is placed."""
        if not self.unsure.follows(run):
            return []
        return [host for host in members if self.heard.get(host, 0) < self.unsure.number]


def about_awaited_members(group: str, members: list[str]) -> str:
    return (
        f"Jobs of runs from before the broker last started wait for group {group}, as {listed(members)} may have run "
        "them and has not been heard since. Start its agent. If it is gone for good and ran none of them, "
        f"run `jobnet retire {members[0]}`, or take it out of the group."
    )
