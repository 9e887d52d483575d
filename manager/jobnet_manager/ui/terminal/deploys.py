"""What a deploy changed, and a schedule's versions."""

from collections.abc import Iterator

from rich.text import Text

from jobnet.client.deploy_status import DeployReport, ScheduleVersion, VersionSummary
from jobnet_manager.ui.terminal.screen import columns, local_time, plain

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def report_lines(report: DeployReport) -> Iterator[Text]:
    yield from change_lines(report)
    counts = ", ".join(f"{len(names):,} {what}" for what, names, _ in _groups(report) if names)
    dry_run = " This was a dry run: nothing was stored." if report.dry_run else ""
    yield plain(f"{report.project or 'In all'}: {counts}.{dry_run}", "bold")


def change_lines(report: DeployReport) -> Iterator[Text]:
    for what, names, style in _groups(report):
        for name in names:
            version = f"  version {report.versions[name]}" if name in report.versions else ""
            yield Text.assemble((what.ljust(11), style), plain(name), (version, "dim"))
            yield from (_verbatim(line, _DIFF_STYLES.get(line[:1], "")) for line in report.diffs.get(name, ()))


def version_lines(found: ScheduleVersion) -> Iterator[Text]:
    facts = f"  version {found.version}  project {found.project}" if found.project else ""
    yield Text.assemble(plain(found.name, "bold"), plain(facts))
    if found.removed:
        yield plain("This schedule was removed. Deploy it again to bring it back.", "yellow")
    if not found.project:
        yield plain("It has no project and no source until it is deployed again.", "dim")
    if found.versions:
        yield Text()
        yield from columns(["VERSION", "DEPLOYED", "BY", "COMMIT"], map(_row, found.versions))
    if found.vars:
        yield Text()
        rows = ([name, value, "set at deploy" if name in found.overrides else ""] for name, value in found.vars.items())
        yield from columns(["VARIABLE", "VALUE", ""], rows)
    for path, text in found.files.items():
        yield Text()
        yield plain(path, "bold")
        yield from map(_verbatim, text.replace("\r\n", "\n").removesuffix("\n").split("\n"))


def _groups(report: DeployReport) -> list[tuple[str, list[str], str]]:
    """What changed comes last, where it stays on the screen."""
    return [
        ("unchanged", report.unchanged, "dim"),
        ("created", report.created, "green"),
        ("changed", report.changed, "yellow"),
        ("removed", report.removed, "red"),
    ]


def _verbatim(line: str, style: str = "") -> Text:
    """A line of a user's file: indented, so that it cannot pass for one of ours, and never wrapped."""
    text = plain(f"    {line.expandtabs()}", style)
    text.overflow = "ignore"
    return text


def _row(version: VersionSummary) -> list[str]:
    commit = f"{(version.commit or '')[:12]}{', with uncommitted changes' if version.dirty else ''}"
    return [str(version.version), local_time(version.at), version.by, commit]
