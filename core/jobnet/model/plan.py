"""A plan is a checked jobnet, as it is stored: a tree of `Step`s, one for each unit that the file spells out."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from jobnet.model.variables import IncludedVars

MAX_UNITS = 1_000_000
MOST_DAYS_BACK = 366
"""Of a wait. That is well within the time for which a date's outcome is remembered."""

Codes = tuple[tuple[int, int], ...]
"""Exit codes, as ranges that include both ends."""
DEFAULT_SUCCESS: Codes = ((0, 0),)

When = Literal["succeeded", "failed", "always", "exit_code"]
RetryOn = Literal["failed", "failed_to_start", "timeout"]
Overlap = Literal["queue", "skip", "allow"]


def includes(codes: Codes, code: int | None) -> bool:
    return code is not None and any(low <= code <= high for low, high in codes)


class Numbers(Struct, frozen=True):
    """The items of `for_each: 001..400`."""

    first: int
    last: int
    width: int

    def __len__(self) -> int:
        return self.last - self.first + 1

    def __getitem__(self, position: int) -> str:
        return str(range(self.first, self.last + 1)[position]).zfill(self.width)

    def index(self, item: str) -> int:
        position = range(self.first, self.last + 1).index(int(item))
        if self[position] != item:
            raise ValueError(item)
        return position


class Retry(Struct, frozen=True):
    times: int
    delay_ms: int
    on: tuple[RetryOn, ...]


class AwaitedDates(Struct, frozen=True, omit_defaults=True):
    """Which runs of its jobnet a wait needs."""

    first: int = 0
    last: int = 0
    """Days from the waiting run's date, both included."""
    previous: bool = False
    """In place of those: the jobnet's last scheduled date before the waiting run's."""
    unit: str = ""
    """The path of the one unit that must end well, in place of the whole run."""
    only_if_scheduled: bool = False
    """For `date: 0`, which like any range leaves out a day with no tick. A wait with no `date` needs it anyway."""

    @property
    def is_within_limits(self) -> bool:
        return -MOST_DAYS_BACK <= self.first <= self.last <= 0


class Step(Struct, omit_defaults=True, gc=False):
    """One unit as its file defines it."""

    name: str
    description: str = ""
    steps: "tuple[Step, ...]" = ()
    size: int = 1
    """How many nodes one copy of this step has, itself included."""
    offset: int = 0
    """How many nodes its earlier siblings have."""
    items: Numbers | tuple[str, ...] | None = None
    items_from: str = ""
    """For `for_each: {output: NAME}`: that name. Its items are known only once a job upstream has written them."""
    items_source: str = ""
    """That job: the names of the steps from below the root down to it, joined by slashes."""
    after: tuple[int, ...] = ()
    """The positions, among its siblings, of the steps that it comes after."""
    when: When = "succeeded"
    when_codes: Codes = ()
    hold: bool = False
    not_before_minute: int | None = None
    deadline_minute: int | None = None
    """These two count from the start of the business date, on the wall clock of the plan's `timezone`."""
    deadline_ms: int | None = None
    """From the unit's start. The root's is in the plan."""
    max_parallel: int | None = None
    exec_agent: str = ""
    included_vars: tuple[IncludedVars, ...] = ()
    """One for each file that the unit takes its keys from, outermost first. They apply before its `env`."""
    env: dict[str, str] | None = None
    workdir: str = ""
    user: str = ""
    command: str = ""
    wait_file: str = ""
    wait_glob: str = ""
    wait_new: bool = False
    settle_ms: int | None = None
    """These are as in `Attempt`."""
    wait_jobnet: str = ""
    awaited_dates: AwaitedDates | None = None
    """None in a wait that format 1 stored, for which any run of the same date that ended well will do."""
    outputs: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    """Those of its outputs that some `for_each` takes its items from."""
    success: Codes | None = None
    warning: Codes = ()
    timeout_ms: int | None = None
    retry: Retry | None = None
    uses: str = ""
    estimate_ms: int | None = None
    shell: tuple[str, ...] = ()
    is_script: bool = False
    nice: int | None = None
    """These three are as in `Attempt`. Only jobs have them, with what they inherit already worked out."""
    priority: int = 0
    """Likewise only of jobs, with what they inherit."""
    secrets: tuple[str, ...] = ()
    """Likewise only of commands, with those of the jobnets around them."""

    @property
    def success_codes(self) -> Codes:
        return DEFAULT_SUCCESS if self.success is None else self.success

    @property
    def copies(self) -> int:
        """One for each item that its `for_each` has in the plan, or else one."""
        return len(self.items) if self.items else 1

    @property
    def span(self) -> int:
        """How many nodes the step has, with all the copies that the plan tells of."""
        if self.items_from:
            return 1
        return self.size if self.items is None else 1 + len(self.items) * self.size

    def job_count(self) -> int:
        """How many jobs one copy of the step has. A `for_each` over an output counts as one."""
        return sum(1 if step.items_from else step.copies * step.job_count() for step in self.steps) or 1

    def walk(self) -> "Iterator[Step]":
        yield self
        for step in self.steps:
            yield from step.walk()


class Subscription(Struct, frozen=True):
    """One entry of `notify`."""

    channel: str
    on: tuple[str, ...]


class Plan(Struct, omit_defaults=True):
    root: Step
    vars: dict[str, str] = {}
    overlap: Overlap = "allow"
    deadline_ms: int | None = None
    notify: tuple[Subscription, ...] = ()
    timezone: str = ""
    """The root's, or else the schedule's. A plan with clock times always has one."""
    given: tuple[str, ...] | None = None
    """The names in `vars` whose values came from `--set`. None if format 1 stored the plan, which did not say."""

    @property
    def name(self) -> str:
        return self.root.name
