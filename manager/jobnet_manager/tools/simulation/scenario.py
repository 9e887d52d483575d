"""What is to be simulated: jobnets, when each starts, and the hosts that they share."""

import datetime
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from jobnet.model.admission import HostLimits, Limits
from jobnet.model.confinement import Allowance
from jobnet.model.placement import Placement
from jobnet.model.plan import Plan
from jobnet.model.records import UnitRecord
from jobnet.model.times import format_duration
from jobnet_manager.tools.simulation.start import Start


class Submission(NamedTuple):
    """One jobnet of the batch, submitted `at` milliseconds from the start."""

    plan: Plan
    at: int = 0
    earlier: Mapping[str, UnitRecord] = {}
    """How the plan's jobs went in an earlier run, by path. A pattern has the middle one of its copies."""
    earlier_lists: Mapping[str, Mapping[str, Sequence[str]]] = {}
    """What those jobs wrote for a `for_each`, by path and output."""


@dataclass(frozen=True)
class Scenario:
    submissions: Sequence[Submission]
    hosts: Mapping[str, HostLimits]
    local_host: str
    resources: Mapping[str, int] = field(default_factory=dict)
    default_estimate_ms: int | None = None
    start: Start = field(default_factory=lambda: Start(datetime.date.today()))
    item_counts: Mapping[str, int] = field(default_factory=dict)
    """How many items to give each list of these outputs."""
    host_groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    allowance: Allowance = field(default_factory=Allowance)
    """That of the project of all the submissions."""

    def labels(self) -> list[str]:
        """A name for each submission that no other has: `night`, `night@10m`, and `night@10m#2` for a twin."""
        seen, labels = Counter[str](), []
        for plan, at, *_ in self.submissions:
            label = f"{plan.name}@{format_duration(at)}" if at else plan.name
            seen[label] += 1
            labels.append(label if seen[label] == 1 else f"{label}#{seen[label]}")
        return labels

    def with_unbounded_waiting(self) -> Self:
        hosts = {
            host: {name: Limits(own.max_running, sys.maxsize) for name, own in limits.items()}
            for host, limits in self.hosts.items()
        }
        return replace(self, hosts=hosts)

    def with_limit(self, placement: Placement, **limit: int) -> Self:
        """The scenario with one limit changed as in the agent's file, so defaults that follow from it change too."""
        limits = self.hosts[placement.host]
        changed = {**limits, placement.class_name: limits[placement.class_name]._replace(**limit)}
        return replace(self, hosts={**self.hosts, placement.host: changed})
