"""What `jobnet plan` finds, as plain values. Users' scripts depend on every name."""

import datetime
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from jobnet.model.states import State

ChosenAs = Literal["asked", "last night", "tonight", "today"]
Stage = Literal[
    "planned", "missed", "pending", "running", "succeeded", "warning", "failed", "killed", "lost", "skipped", "bypassed"
]
"""A run's state, or `planned` before it exists, or `missed` for a tick that started none."""


class PlannedRun(Struct, kw_only=True):
    """A run of the date, or a tick of it that has none. A time later than the plan's `made_at` is a prediction."""

    name: str
    id: str | None = None
    project: str = ""
    file: str | None = None
    """The file that it is for, if its schedule starts on files."""
    state: Stage
    outcome: State | None = None
    """The state in which it has ended, or is expected to."""
    due_at: datetime.datetime | None = None
    """When its tick falls or, once it exists, when it was submitted."""
    starts_at: datetime.datetime | None = None
    ends_at: datetime.datetime | None = None
    deadline_at: datetime.datetime | None = None
    """The whole run's, unless it has ended."""
    late: bool = False
    """It, or a unit in it, has passed a deadline or is expected to."""
    held: bool = False
    skipped: bool = False
    """These two are about the whole run, or any unit in it."""
    paused: bool = False
    """Its schedule is paused, or was at its tick."""
    stuck: bool = False
    """It cannot end without a person."""
    frequent: bool = False
    """Its schedule ticks more than once a day."""
    why: str | None = None
    """Why it is stuck, does not run, or does not end well."""
    held_paths: list[str] = []
    skipped_paths: list[str] = []
    """In these two, an empty path is the whole run."""
    overdue_paths: list[str] = []
    untimed_paths: list[str] = []
    """The jobs with no recent time and no `estimate`, which are taken to need none."""
    overrunning_paths: list[str] = []
    """The jobs that have already run for longer than usual, which are taken to end now."""

    @property
    def is_over(self) -> bool:
        return self.state not in ("planned", "pending", "running")


class DatePlan(Struct, kw_only=True):
    date: datetime.date
    chosen_as: ChosenAs
    timezone: str | None
    """The one that most schedules have."""
    made_at: datetime.datetime
    ends_at: datetime.datetime | None
    """When the last of `batch` ends. None if any is stuck, or if none runs."""
    runs: list[PlannedRun]
    """In order of their start."""
    notes: list[str]
    """What a reader should know of the cluster, and of what the prediction takes for granted."""

    @property
    def batch(self) -> list[PlannedRun]:
        """The runs that decide when the date ends. Frequent ones go on all day, so they count only if alone."""
        return [run for run in self.runs if not run.frequent] or self.runs

    def with_runs(self, runs: Iterable[PlannedRun]) -> "DatePlan":
        """A copy that has these runs, in order, and the end that they give."""
        in_order = sorted(runs, key=lambda run: (run.starts_at or run.due_at or self.made_at, run.name))
        plan = replace(self, runs=in_order, ends_at=None)
        if not any(run.stuck for run in plan.batch):
            plan.ends_at = max((run.ends_at for run in plan.batch if run.ends_at), default=None)
        return plan
