"""A whole import of crontabs: every one is read before any file is written."""

from collections.abc import Sequence
from pathlib import Path

from jobnet.errors import InputError, as_input_error
from jobnet.files.document import read_bytes
from jobnet.model.placement import host_name
from jobnet.text import listed, printable
from jobnet_manager.tools.crontab.jobnets import doubts, jobnet_for, name_for
from jobnet_manager.tools.crontab.reading import read_crontab
from jobnet_manager.tools.importing.entries import Problem
from jobnet_manager.tools.importing.naming import Names
from jobnet_manager.tools.importing.report import Report
from jobnet_manager.tools.importing.zones import zone_name


def import_crontabs(
    sources: Sequence[Path],
    out: Path,
    *,
    host: str,
    timezone: str,
    is_system: bool = False,
    user: str = "",
    force: bool = False,
) -> Report:
    """`is_system` says that each line names its user. Otherwise `user` is the crontabs' owner, if known."""
    with as_input_error("--host: "):
        host = host_name(host)
    timezone = zone_name(timezone)
    report, names = Report(out), Names()
    for source in dict.fromkeys(sources):
        if not is_system and _is_system_crontab(source):
            raise InputError(f"{source} is a crontab whose lines name their users. Pass --system.")
        for job in read_crontab(read_bytes(source), str(source), is_system):
            job.user = job.user or user
            root = jobnet_for(job, names.new(name_for(job, host)), host, timezone)
            problems = [
                Problem(root.name, str(source), job.line, kind, printable(message))
                for kind, message in doubts(job, root, timezone)
            ]
            root.mark(problems)
            root.comments.insert(0, f"Imported from the crontab {source.name}.")
            report.units += 1
            report.count(problems)
            report.add_file(f"{source.name}:{job.line}", root)
    if not report.files:
        raise InputError(f"No line of {listed([*map(str, sources)])} runs a command, so nothing was written.")
    report.save(sources, force)
    report.notes = dict.fromkeys(_notes(report, host, has_users=is_system or bool(user)))
    return report


def _is_system_crontab(source: Path) -> bool:
    return source.absolute().parent.name == "cron.d" or source.absolute() == Path("/etc/crontab")


def _notes(report: Report, host: str, has_users: bool) -> list[str]:
    notes = ["No output is mailed: `jobnet logs` shows it, and `notify` tells of failures."]
    if not has_users:
        notes.append(f"The jobs run as the account of {host}'s agent. If the crontab is another's, pass --user.")
    if others := sorted(file.name for file in report.out.glob(f"{host}.*.yaml") if file not in report.files):
        notes.append(f"{report.out} also has {listed(others)}. Delete any whose line has since changed or gone.")
    return notes
