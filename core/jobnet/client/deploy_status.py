"""What the client says of deploys and versions. `--json` prints these as they are, so scripts depend on every name."""

import datetime

from msgspec import Struct


class DeployReport(Struct):
    """What a deploy did or, as a dry run, would do. Each list of names is sorted."""

    project: str | None
    dry_run: bool
    created: list[str] = []
    changed: list[str] = []
    unchanged: list[str] = []
    removed: list[str] = []
    versions: dict[str, int] = {}
    """The new version of each that is created or changed."""
    diffs: dict[str, list[str]] = {}
    """The lines of a unified diff, for each that is changed."""
    warnings: list[str] = []

    def only_name(self) -> str:
        """Of the jobnet, for a deploy of one file."""
        [name] = self.created + self.changed + self.unchanged
        return name


class VersionSummary(Struct):
    version: int
    project: str
    by: str
    at: datetime.datetime | None
    commit: str | None
    dirty: bool
    """The deployed files were not all as that commit has them."""


class ScheduleVersion(Struct):
    """One version of a schedule. One from before versions were kept is 0, and has no project and no source."""

    name: str
    project: str | None
    version: int
    vars: dict[str, str]
    overrides: dict[str, str]
    """Those of `vars` that came from `--set` or `--vars`."""
    source: str | None
    """The text of the jobnet's own file."""
    files: dict[str, str]
    """That file, and every other that it read."""
    versions: list[VersionSummary]
    """All that are kept, newest first."""
    removed: bool
