"""What the engine holds in memory: runs, their units, and what runs share.

Only the records are stored. `linking` derives everything else from them, so a run that is loaded again after
any commit carries on as if nothing had happened.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappush

from msgspec.structs import replace

from jobnet.model.awaiting import Wait
from jobnet.model.conditions import Dismissal, find_dismissal, needs_only_a_rerun
from jobnet.model.confinement import Confinement
from jobnet.model.copies import joined
from jobnet.model.links import Links
from jobnet.model.messages import attempt_id
from jobnet.model.nodes import Node
from jobnet.model.pauses import Pauses
from jobnet.model.plan import Codes, Plan, When
from jobnet.model.priorities import highest_priorities, ordered_priority
from jobnet.model.records import RunRecord, StoredList, UnitRecord
from jobnet.model.states import ENDED, State
from jobnet_manager.engine.backlog import Backlog
from jobnet_manager.engine.decisions import Decisions
from jobnet_manager.engine.group_doubts import Doubts
from jobnet_manager.engine.host_groups import HostGroups
from jobnet_manager.engine.lineup import Lineup
from jobnet_manager.engine.own_dates import OwnDates
from jobnet_manager.engine.resources import Resource
from jobnet_manager.engine.waits import Waits

Outputs = dict[str, tuple[tuple[int, ...], str]]
"""Each output's value with its writer's place in the file, because the last writer in file order wins."""
_TURNS_A_PRIORITY = 2**40


@dataclass
class EngineState:
    resources: dict[str, Resource[Unit]]
    known_hosts: frozenset[str] | None
    now: int = 0
    decisions: Decisions = field(default_factory=Decisions)
    touched: defaultdict[Run, set[Unit]] = field(default_factory=lambda: defaultdict(set))
    """The units whose records have changed since the decisions were last handed over."""
    busy: dict[Run, None] = field(default_factory=dict)
    """The runs that have units on their agenda, in the order in which they are served."""
    timers: list[tuple[int, str, int]] = field(default_factory=list)
    """A heap of (time, run, index): when to visit a unit again."""
    under_way: defaultdict[str, dict[str, Unit]] = field(default_factory=lambda: defaultdict(dict))
    """The jobs that hosts have yet to end, by host and attempt id, oldest first."""
    backlog: Backlog = field(default_factory=Backlog)
    host_groups: HostGroups[Unit] = field(default_factory=HostGroups)
    doubts: Doubts = field(default_factory=Doubts)
    jobs_in_doubt: dict[Unit, None] = field(default_factory=dict)
    """To visit again when the doubts change."""
    pauses: Pauses = field(default_factory=Pauses)
    lineups: defaultdict[str, Lineup] = field(default_factory=lambda: defaultdict(Lineup))
    """By the name of their runs."""
    failing: dict[Run, RunRecord] = field(default_factory=dict)
    """The summary that a run's `failed` notice causes share, until the decisions are handed over."""
    effort: int = 0
    """Links followed and values copied in this call of `advance`, by which visits differ in cost."""
    waits: Waits[Unit] = field(default_factory=Waits)
    confinements: Mapping[str, Confinement] = field(default_factory=dict)
    """By project."""


@dataclass
class Cache:
    """Answers that follow from a run's ended units. Whatever changes an ended unit gives the run a new cache."""

    outputs_in: dict[Unit, Outputs] = field(default_factory=dict)
    outputs_before: dict[Join, Outputs] = field(default_factory=dict)
    output_count: int = 0
    dismissals: dict[tuple[Join, When, Codes], Dismissal | None] = field(default_factory=dict)


class Run:
    def __init__(self, engine: EngineState, record: RunRecord, plan: Plan) -> None:
        self.engine = engine
        self.record = record
        """Its state, message, counts and times are as they were loaded. `summary` has the present ones."""
        self.set_plan(plan)
        self.root = Unit(plan.root)
        self.units: list[Unit] = []
        """By index. That is file order up to the copies that were made at run time, which include former ones."""
        self.pieces: dict[str, bytes] = {}
        """Of the lists that its jobs have written, by `StoredList.field`."""
        self.copied_links = self.copied_path_characters = 0
        """What those copies have added to the run, besides units."""
        self.agenda: list[int] = []
        """A heap of the turns of the units to visit."""
        self.is_stored_as_ended = record.state in ENDED
        self.deadline_timers: dict[int, int] = {}
        """The deadline for which a unit will be visited, by its index."""
        self.overdue_steps: set[int] = set()
        """The `id` of each step that has an overdue unit."""
        self.cache = Cache()
        self.hosts = set(record.hosts)
        self.lost_jobs: set[Unit] = set()
        """Those that may still be running."""
        self.commands_under_way = 0
        self.awaits_claims = False
        """Whether it stays in memory though it has ended, as hosts are still telling of its jobs after a restore."""
        self._waits_for_own_dates: set[Unit] = set()
        self.jobs_giving_way: set[Unit] = set()
        """To visit again when no run of an earlier date is at work."""
        self.paused_units: set[Unit] = set()
        """To visit again when the cluster resumes."""

    def set_plan(self, plan: Plan) -> None:
        self.plan, steps = plan, list(plan.root.walk())
        self.has_outputs = any(step.outputs for step in steps)
        self.step_priorities = highest_priorities(steps)
        self._own_dates = OwnDates(plan.name, steps)
        self.may_give_way = self._own_dates.may_be_awaited
        """Whether it may come to wait for an earlier date of its own jobnet."""
        self.has_deadlines = plan.deadline_ms is not None or any(
            step.deadline_minute is not None or step.deadline_ms is not None for step in steps
        )

    @property
    def lineup(self) -> Lineup:
        return self.engine.lineups[self.record.name]

    def update_lineup(self) -> None:
        """Call when its state, its plan, its lost jobs or what keeps it back may have changed."""
        self.lineup.place(self, self.root.record.state, bool(self.jobs_at_large))

    @property
    def jobs_at_large(self) -> int:
        """How many of its jobs may run though it has ended: lost ones, and those of a run with no definition."""
        return len(self.lost_jobs) + (self.commands_under_way if self.record.forgotten else 0)

    def wake(self) -> None:
        self.root.put_on_agenda()

    @property
    def kept_back(self) -> str:
        """What keeps the pending run from starting even if no other is in its way, in words."""
        root = self.root
        return "held" if root.is_held(root.record) else "not yet due" if root.record.not_before else ""

    @property
    def awaits_own_date(self) -> bool:
        return bool(self._waits_for_own_dates)

    def set_awaits_own_date(self, wait: Unit, is_missing: bool) -> None:
        """Say whether a wait that is under way is known to lack an earlier date of this same jobnet."""
        if is_missing != (wait in self._waits_for_own_dates):
            self._waits_for_own_dates ^= {wait}
            self.lineup.wake_heads()

    def own_dates_needed(self) -> Iterator[tuple[str, str]]:
        return self._own_dates.needed_by(self.record.date)

    def count_command(self, change: int) -> None:
        self.commands_under_way += change
        if self.record.forgotten:
            self.update_lineup()
        if self._waits_for_own_dates and not self.commands_under_way:
            self.lineup.wake_heads()

    @cached_property
    def jobs_by_path(self) -> dict[str, Unit]:
        """Those of former copies too, as a lost attempt of one may yet report."""
        return {unit.path: unit for unit in self.units if unit.kind == "job"}

    def unit_of(self, turn: int) -> Unit:
        return self.units[turn % _TURNS_A_PRIORITY]

    def unit_at(self, path: str) -> Unit:
        job = self.jobs_by_path.get(path)
        return job if job and job.kind == "job" and not job.is_former else self.root.locate(path)

    def read_list(self, stored: StoredList) -> bytes:
        return joined(stored, self.pieces)

    @property
    def is_open(self) -> bool:
        """Whether the engine needs the run in memory: it is live, or a lost job holds up other runs or a resource."""
        if self.root.record.state not in ENDED or self.jobs_at_large or self.awaits_claims:
            return True
        return any(holder.run is self for resource in self.engine.resources.values() for holder in resource.holders)

    def summary(self) -> RunRecord:
        """A copy of the run's record as it should be stored now."""
        own, root = self.record, self.root.record
        copy = replace(own, hosts=[*own.hosts], reopening=[*own.reopening], being_killed=[*own.being_killed])
        copy.state, copy.message, copy.counts = root.state, root.message, dict(root.counts or {})
        copy.started_at, copy.ended_at = root.started_at, root.ended_at
        copy.idle_ms, copy.idle_since, copy.lost_jobs = root.idle_ms, root.idle_since, self.jobs_at_large
        return copy


class Unit(Node):
    """A node of a run in memory, with its record and its links. `moves` changes its state."""

    __slots__ = (
        *("run", "record", "children", "join", "leads_to", "joins", "is_on_agenda", "is_former", "lost_upstream"),
        *("open_children", "has_permit", "wants_permit", "wanted_permit_at", "permits_taken", "permit_line"),
    )  # fmt: skip
    run: Run
    record: UnitRecord
    children: Sequence[Unit]
    join: Join | None
    """What it waits for, if it has an `after`."""
    leads_to: Sequence[int]
    """The numbers, among its parent's `joins`, of those that wait for it. All copies of a jobnet share this."""
    joins: Sequence[Join]
    """Those among its children."""
    is_on_agenda: bool
    is_former: bool
    """It is, or is in, a copy that its `for_each` has given up. It stays pending, and is never visited."""
    lost_upstream: Unit | None
    """A lost job: the unit itself, or one inside it or upstream of it."""
    open_children: int
    has_permit: bool
    """Whether it is one of the `max_parallel` units that its parent may run."""
    wants_permit: bool
    wanted_permit_at: int
    """When it joined the line for a permit, or 0. Storing this would cost a write for each copy of a `for_each`."""
    permits_taken: int
    permit_line: list[int] | None
    """A heap of the turns of the children that want a permit."""

    def expand(self, positions: Sequence[int] | None = None) -> Iterator[Unit]:
        """Its children themselves, so that `find` and `walk` give the run's own units."""
        return iter(self.children if positions is None else [self.children[position] for position in positions])

    def walk(self) -> Iterator[Unit]:
        to_visit = [self]
        while to_visit:
            yield (unit := to_visit.pop())
            if unit.children:
                to_visit += reversed(unit.children)

    @property
    def attempt(self) -> str:
        """The id of its latest attempt."""
        return attempt_id(self.run.record.id, self.path, self.record.attempt)

    @property
    def wait(self) -> Wait:
        """What it waits for, if it is a wait for a jobnet and has begun."""
        return Wait(self.record.awaited or "", self.run.record.date, self.step.awaited_dates)

    @property
    def rank(self) -> tuple[int, int]:
        """Orders the jobs that join a line in the same millisecond."""
        return self.run.record.sequence, self.index

    @property
    def priority(self) -> int:
        """A group has the highest of its jobs', so that it starts before any job that those are to go ahead of."""
        ordered = ordered_priority(self, self.run.record.priorities)
        return self.run.step_priorities.get(id(self.step), 0) if ordered is None else ordered

    @property
    def turn(self) -> int:
        """Orders a run's units by priority, and then as in the file."""
        if self.run.step_priorities or self.run.record.priorities:
            return self.index - self.priority * _TURNS_A_PRIORITY
        return self.index

    @property
    def resource(self) -> Resource[Unit] | None:
        return self.run.engine.resources.get(self.step.uses) if self.kind == "job" and not self.lacks_copies else None

    @property
    def is_overfull(self) -> bool:
        """Whether more of its children have permits than its `max_parallel` allows, as they can after a restore."""
        return self.permits_taken > (self.max_parallel or self.permits_taken)

    @property
    def open_upstream(self) -> int:
        return self.join.open_upstream if self.join else 0

    def predecessors(self) -> list[Unit]:
        return self.join.before() if self.join else []

    def next_joins(self) -> list[Join]:
        return [self.parent.joins[number] for number in self.leads_to] if self.parent else []

    def ancestors(self) -> Iterator[Unit]:
        unit = self
        while unit.parent:
            yield (unit := unit.parent)

    def dismissal(self) -> Dismissal | None:
        """Why the unit would not run, given how its predecessors have ended."""
        if not (self.join and self.join.is_shared):
            return self._find_dismissal()
        known, key = self.run.cache.dismissals, (self.join, self.when, self.step.when_codes)
        if key not in known:
            known[key] = self._find_dismissal()
        return known[key]

    def _find_dismissal(self) -> Dismissal | None:
        earlier, lost = [], None
        for other in self.predecessors():
            earlier.append((other, other.record))
            lost = lost or other.lost_upstream
        return find_dismissal(self, earlier, lost)

    def needs_only_a_rerun(self) -> bool:
        is_settled = self.record.state is State.SKIPPED and not self.open_upstream
        return is_settled and needs_only_a_rerun(self.record, self.dismissal())

    def put_on_agenda(self) -> None:
        """Put the unit on the agenda, for the engine to visit."""
        if not self.is_on_agenda:
            self.is_on_agenda = True
            heappush(self.run.agenda, self.turn)
            self.run.engine.busy[self.run] = None

    def wake_at(self, time: int) -> None:
        heappush(self.run.engine.timers, (time, self.run.record.id, self.index))

    def touch(self) -> None:
        """Have the unit's record stored with the next decisions."""
        self.run.engine.touched[self.run].add(self)


class Join:
    """One join of `Links`, in one copy of its jobnet."""

    __slots__ = ("_group", "_links", "_number", "lost_upstream", "open_upstream")
    open_upstream: int
    """How many of the units before it have not ended, or have something upstream of them that has not."""
    lost_upstream: Unit | None

    def __init__(self, group: Unit, links: Links, number: int) -> None:
        self._group, self._links, self._number = group, links, number

    def reset(self) -> None:
        self.open_upstream, self.lost_upstream = len(self._links.before[self._number]), None

    @property
    def is_shared(self) -> bool:
        return len(self._links.behind[self._number]) > 1

    def before(self) -> list[Unit]:
        return self._units(self._links.before[self._number])

    def behind(self) -> list[Unit]:
        return self._units(self._links.behind[self._number])

    def _units(self, positions: Sequence[int]) -> list[Unit]:
        self._group.run.engine.effort += len(positions)
        return [self._group.children[position] for position in positions]
