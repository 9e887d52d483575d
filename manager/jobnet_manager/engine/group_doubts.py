"""What the engine asks before it places a job on a host group, as the broker may have forgotten an earlier placing."""

from typing import NamedTuple

from jobnet.model.records import RunRecord


class Claim(NamedTuple):
    """An attempt that a host's journal has."""

    number: int
    host: str


class Doubts:
    """These answers are right for a broker that has lost nothing."""

    def may_have_started(self, run: RunRecord, group: str) -> bool:
        """Whether a member that has not been heard may have jobs of this run.

        If so, its jobs for the group stay pending and do not time out, and none that was sent is taken back.
        """
        return False

    def next_claim(self, run: RunRecord, path: str, after: int) -> Claim | None:
        """The job's lowest attempt above this number that a host has claimed. It goes to that host and no other.

        Numbers may be missing in between, as an attempt that was taken back may never have reached its host.
        """
        return None
