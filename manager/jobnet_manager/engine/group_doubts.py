"""What the engine asks before it places a job on a host group, as the broker may have forgotten an earlier placing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from jobnet.model.breaks import Breaks
from jobnet.model.records import RunRecord


@dataclass
class Doubts:
    """The defaults are right for a broker that has never had a break."""

    breaks: Breaks = field(default_factory=Breaks)
    members: Mapping[str, Iterable[str]] = field(default_factory=dict)
    _answers: dict[str, bool] = field(default_factory=dict)

    def may_have_started(self, run: RunRecord, group: str) -> bool:
        """Whether a member that has not been heard may have jobs of this run.

        If so, its jobs for the group stay pending and do not time out, and none that was sent is taken back.
        """
        if not self.breaks.unsure.follows(run):
            return False
        if group not in self._answers:
            self._answers[group] = bool(self.breaks.awaited_members(run, self.members.get(group, ())))
        return self._answers[group]
