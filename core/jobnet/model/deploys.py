"""What a deploy asks for, and what is kept of each version that it makes."""

from typing import NamedTuple

from msgspec import Struct

from jobnet.model.plan import Plan
from jobnet.model.schedule import Rule

VERSIONS_KEPT = 50
_SOURCE_BYTES_KEPT = 16 * 1024 * 1024


class Definition(Struct):
    """One checked jobnet, with what it was made from."""

    plan: Plan
    rule: Rule | None = None
    files: dict[str, str] = {}
    """The text of every file that it read, by path relative to its own, which is first."""
    overrides: dict[str, str] = {}
    """The values that it took from `--set` and `--vars`."""


class GitCommit(Struct, frozen=True):
    id: str
    dirty: bool = False
    """The deployed files were not all as that commit has them."""


class Deploy(Struct):
    """Jobnets to store, all or none."""

    definitions: list[Definition]
    project: str | None = None
    """If None, a stored name keeps its project, and any other is in `default`."""
    unset: tuple[str, ...] = ()
    """The variables whose stored values may be dropped."""
    prune: bool = False
    """Remove the project's other schedules."""
    dry_run: bool = False
    commit: GitCommit | None = None


class Source(Struct):
    """What one version was made from."""

    files: dict[str, str]
    overrides: dict[str, str]
    vars: dict[str, str]
    """Every variable's value, overridden or not."""

    @classmethod
    def of(cls, definition: Definition) -> "Source":
        return cls(definition.files, definition.overrides, definition.plan.vars)


class Version(Struct, omit_defaults=True):
    """Who deployed one version, and when."""

    number: int
    project: str
    by: str
    commit: GitCommit | None = None
    at: int = 0
    """By the broker's clock, which fills it in."""


class Deployed(NamedTuple):
    """What is stored under a name."""

    project: str
    rule: Rule | None
    plan: Plan | None
    """None if it cannot be read, which deploying it again mends."""
    source: Source | None
    """None for a schedule that format 1 stored."""

    def is_same_as(self, definition: Definition) -> bool:
        return (self.rule, self.plan, self.source) == (definition.rule, definition.plan, Source.of(definition))

    def values_dropped_by(self, definition: Definition) -> dict[str, str]:
        """The values from `--set` that this definition would lose.

        Format 1 did not record which values those were, so for its schedules it is every one that would change.
        """
        if self.source:
            given = self.source.overrides
        else:
            before = self.plan.vars if self.plan else {}
            given = {name: value for name, value in before.items() if definition.plan.vars.get(name) != value}
        return {name: value for name, value in given.items() if name not in definition.overrides}


def versions_to_keep(source_bytes: int) -> int:
    """How many of a name's versions stay, given the compressed size of its newest source."""
    return max(2, min(VERSIONS_KEPT, _SOURCE_BYTES_KEPT // source_bytes))
