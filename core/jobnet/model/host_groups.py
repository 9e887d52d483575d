"""Host groups: which members may take a job, and which of them is the least loaded."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from jobnet.model.admission import Load
from jobnet.model.placement import NO_CLASS
from jobnet.model.states import Reason
from jobnet.text import listed, quoted

Standing = Literal["ready", "drained", "in trouble", "offline"]


class Member(NamedTuple):
    """One host of a group, as it was last seen."""

    standing: Standing = "offline"
    """A host that is drained or in trouble is called so whether or not it is online."""
    loads: Mapping[str, Load] = {}
    """By class, with the host's own under `NO_CLASS`."""

    def serves(self, class_name: str) -> bool:
        """Whether it takes jobs of this class whenever it has a slot free."""
        return self.standing == "ready" and class_name in self.loads


class GroupReading(NamedTuple):
    """A host group at one instant."""

    members: Mapping[str, Member]
    fresh_until: int | None = None
    """When it is too old to place jobs by. None is for hosts that never change."""
    is_also_a_host: bool = False
    """An agent has served a host of the group's name. Nobody can tell which a job means, so it goes to neither."""


def is_worth_waiting_for(members: Collection[Member], class_name: str) -> bool:
    """If not, a job's wait for these members counts towards `--host-timeout`."""
    return any(member.serves(class_name) or member.standing in ("drained", "in trouble") for member in members)


def why_none_can_be_had(group: str, reading: GroupReading, class_name: str) -> tuple[Reason, str]:
    """For a group with no member that is worth waiting for: the cause and its fix, in words."""
    if reading.is_also_a_host:
        return Reason.HOST_UNREACHABLE, name_clash(group)
    away = [host for host, member in reading.members.items() if member.standing != "ready"]
    if len(away) == len(reading.members):
        return (
            Reason.HOST_UNREACHABLE,
            f"No member of the group {group} is online. Start jobnet-agent on {listed(away)}.",
        )
    return Reason.UNKNOWN_CLASS, (
        f"No {'online ' if away else ''}member of the group {group} defines class {quoted(class_name)}. "
        f"Add it to an agent's `classes`{f', or start jobnet-agent on {listed(away)}' if away else ''}."
    )


def name_clash(name: str) -> str:
    return (
        f"{name} is both a host and a group, so its jobs go to neither. Rename the group in the manager's file, "
        f"or stop that host's agent and run `jobnet retire {name}`."
    )


def crowding(loads: Mapping[str, Load], jobs: Mapping[str, int], class_name: str) -> tuple[float, ...] | None:
    """How loaded a host is for one more job of this class, or None if it has no slot free. The lowest takes the job.

    `jobs` counts by class what the host has been sent and has not ended. What a class has beyond its limit waits, and
    takes none of the host's slots. The class's share decides, then the host's, and then the larger limit.
    """
    running = sum(min(count, loads[name].max_running) if name in loads else count for name, count in jobs.items())
    own = running if class_name == NO_CLASS else jobs.get(class_name, 0)
    limit, host_limit = loads[class_name].max_running, loads[NO_CLASS].max_running
    return (own / limit, running / host_limit, -limit) if own < limit and 0 <= running < host_limit else None
