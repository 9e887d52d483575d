"""`jobnet import`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobnet.errors import InputError
from jobnet.text import counted, printable
from jobnet_manager.ui.cli.options import Json, print_json

if TYPE_CHECKING:
    from jobnet_manager.tools.importing.entries import Problem
    from jobnet_manager.tools.importing.report import Report

commands = typer.Typer()
_MOST_FILES = 10
_MOST_OF_A_KIND = 3


@commands.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="What ajsprint writes, or crontabs.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the jobnet files.")],
    crontab: Annotated[bool, typer.Option("--crontab", help="The files are crontabs.")] = False,
    host: Annotated[str | None, typer.Option("--host", metavar="HOST", help="Where a crontab's jobs run.")] = None,
    system: Annotated[
        bool, typer.Option("--system", help="Each line names its user, as in /etc/crontab and /etc/cron.d.")
    ] = False,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose crontab it is.", show_default="the agent's account")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="JP1's: utf-8, shift_jis, euc-jp or utf-16.", show_default="detected"),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Of JP1's manager or cron's host, like Asia/Tokyo. Schedules need it."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that are already there.")] = False,
    json: Json = False,
) -> None:
    """Turn JP1/AJS3 unit definitions or crontabs into jobnet files: one for each root jobnet, or for each line.

    What cannot be carried over exactly is marked `unsupported`, and the command then exits 1.
    """
    from jobnet_manager.tools.crontab.importer import import_crontabs
    from jobnet_manager.tools.jp1.importer import import_files

    if not crontab:
        if host or system or user:
            raise InputError("--host, --system and --user are for crontabs. Add --crontab, or leave them out.")
        report = import_files(files, out, encoding=encoding, timezone=timezone, force=force)
    elif not host or not timezone:
        raise InputError("A crontab names no host and no time zone. Pass both, like --host app1 --timezone Asia/Tokyo.")
    elif encoding:
        raise InputError("--encoding is for JP1's definitions. Commands are run as UTF-8, so save the crontab as that.")
    elif system and user:
        raise InputError("With --system, each line names its own user. Leave out --user.")
    else:
        report = import_crontabs(
            files, out, host=host, timezone=timezone, is_system=system, user=user or "", force=force
        )
    if json:
        jobnets = [{"path": printable(path), "file": printable(str(file))} for file, path in report.files.items()]
        problems = [problem._replace(source=printable(problem.source))._asdict() for problem in report.problems]
        notes = [printable(note) for note in report.notes]
        print_json({"units": report.units, "jobnets": jobnets, "problems": problems, "notes": notes})
    else:
        _show(report, *(("LINE", "line") if crontab else ("ROOT JOBNET", "unit")))
    raise typer.Exit(1 if report.problems else 0)


def _show(report: "Report", heading: str, noun: str) -> None:
    from jobnet_manager.ui.terminal.screen import columns, plain, show

    rows = [[path, str(file)] for file, path in report.files.items()]
    lines = columns([heading, "FILE"], rows[:_MOST_FILES]) if rows else []
    if len(rows) > _MOST_FILES:
        lines.append(plain(f"And {len(rows) - _MOST_FILES:,} more in {report.out}.", "dim"))
    by_kind = defaultdict[str, list["Problem"]](list)
    for problem in report.problems:
        by_kind[problem.kind].append(problem)
    for kind, problems in sorted(by_kind.items(), key=lambda pair: -len(pair[1])):
        units = counted(len({(problem.source, problem.unit) for problem in problems}), noun)
        lines += [plain(""), plain(f"{kind[0].upper()}{kind[1:]}: {units}", "bold yellow")]
        for problem in problems[:_MOST_OF_A_KIND]:
            lines.append(plain(f"  {Path(problem.source).name}:{problem.line}: {problem.unit}: {problem.message}"))
        if len(problems) > _MOST_OF_A_KIND:
            lines.append(plain(f"  And {len(problems) - _MOST_OF_A_KIND:,} more, which --json lists.", "dim"))
    if report.notes:
        lines += [plain(""), *map(plain, report.notes)]
    whole = f"{report.units - report.marked_units:,} of {counted(report.units, noun)} came over"
    lines += [plain(""), plain(f"{whole}, in {counted(len(rows), 'file')}.", "yellow" if by_kind else "green")]
    if by_kind:
        lines.append(plain("`check` and `submit` refuse a file until each `unsupported` in it is dealt with."))
    show(lines)
