"""`jobnet import`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobnet.text import counted, printable
from jobnet_manager.ui.cli.options import Json, print_json

if TYPE_CHECKING:
    from jobnet_manager.tools.jp1.importer import Report
    from jobnet_manager.tools.jp1.units import Problem

commands = typer.Typer()
_MOST_FILES = 10
_MOST_OF_A_KIND = 3


@commands.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Unit definitions, as ajsprint writes them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the jobnet files.")],
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="utf-8, shift_jis, euc-jp or utf-16.", show_default="detected")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The JP1 manager's, such as Asia/Tokyo. Schedules need it.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that are already there.")] = False,
    json: Json = False,
) -> None:
    """Turn JP1/AJS3 unit definitions into jobnet files, one for each root jobnet.

    What cannot be carried over exactly is marked `unsupported`, and the command then exits 1.
    """
    from jobnet_manager.tools.jp1.importer import import_files

    report = import_files(files, out, encoding=encoding, timezone=timezone, force=force)
    if json:
        jobnets = [{"path": path, "file": printable(str(file))} for file, path in report.files.items()]
        problems = [problem._replace(source=printable(problem.source))._asdict() for problem in report.problems]
        print_json({"units": report.units, "jobnets": jobnets, "problems": problems})
    else:
        _show(report, out)
    raise typer.Exit(1 if report.problems else 0)


def _show(report: "Report", out: Path) -> None:
    from jobnet_manager.ui.terminal.screen import columns, plain, show

    rows = [[path, str(file)] for file, path in report.files.items()]
    lines = columns(["ROOT JOBNET", "FILE"], rows[:_MOST_FILES]) if rows else []
    if len(rows) > _MOST_FILES:
        lines.append(plain(f"And {len(rows) - _MOST_FILES:,} more in {out}.", "dim"))
    by_kind = defaultdict[str, list["Problem"]](list)
    for problem in report.problems:
        by_kind[problem.kind].append(problem)
    for kind, problems in sorted(by_kind.items(), key=lambda pair: -len(pair[1])):
        units = counted(len({(problem.source, problem.unit) for problem in problems}), "unit")
        lines += [plain(""), plain(f"{kind[0].upper()}{kind[1:]}: {units}", "bold yellow")]
        for problem in problems[:_MOST_OF_A_KIND]:
            lines.append(plain(f"  {Path(problem.source).name}:{problem.line}: {problem.unit}: {problem.message}"))
        if len(problems) > _MOST_OF_A_KIND:
            lines.append(plain(f"  And {len(problems) - _MOST_OF_A_KIND:,} more, which --json lists.", "dim"))
    whole = f"{report.units - report.marked_units:,} of {counted(report.units, 'unit')} came over"
    lines += [plain(""), plain(f"{whole}, in {counted(len(rows), 'file')}.", "yellow" if by_kind else "green")]
    if by_kind:
        lines.append(plain("`check` and `submit` refuse a file until each `unsupported` in it is dealt with."))
    show(lines)
