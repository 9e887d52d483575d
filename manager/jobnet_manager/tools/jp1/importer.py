"""A whole import: every file is read before any is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from jobnet.errors import InputError
from jobnet.files.document import read_bytes
from jobnet.files.saving import save_all
from jobnet.text import listed
from jobnet_manager.tools.jp1.decoding import codec_for, decode
from jobnet_manager.tools.jp1.jobnets import Import
from jobnet_manager.tools.jp1.parsing import Parser
from jobnet_manager.tools.jp1.schedules import zone_name
from jobnet_manager.tools.jp1.units import Problem
from jobnet_manager.tools.jp1.writing import as_yaml


@dataclass
class Report:
    units: int
    marked_units: int
    files: dict[Path, str]
    """The JP1 name of the root jobnet in each."""
    problems: list[Problem]


def import_files(
    sources: Sequence[Path],
    out: Path,
    *,
    encoding: str | None = None,
    timezone: str | None = None,
    force: bool = False,
    today: date | None = None,
) -> Report:
    codec, parser = encoding and codec_for(encoding), Parser()
    work = Import(timezone and zone_name(timezone), today or date.today())
    texts: dict[Path, str] = {}
    files: dict[Path, str] = {}
    for source in dict.fromkeys(sources):
        units = parser.parse(decode(read_bytes(source), str(source), codec), str(source))
        for path, root in work.jobnets(units, str(source)):
            file = out / f"{root.name}.yaml"
            files[file], texts[file] = path, as_yaml(root)
    if not force and (there := [file.name for file in files if os.path.lexists(file)]):
        raise InputError(f"{out} already has {listed(there)}. Nothing was written. Pass --force, or another --out.")
    save_all(texts)
    order = {str(source): position for position, source in enumerate(sources)}
    problems = sorted(work.problems, key=lambda problem: (order[problem.source], problem.line))
    return Report(work.units, work.marked_units, files, problems)
