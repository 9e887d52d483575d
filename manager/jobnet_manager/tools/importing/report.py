"""The outcome of an import, whose files are written all together or not at all."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jobnet.errors import InputError
from jobnet.files.saving import save_all
from jobnet.text import listed
from jobnet_manager.tools.importing.entries import Entry, Problem
from jobnet_manager.tools.importing.writing import as_yaml


@dataclass
class Report:
    out: Path
    units: int = 0
    marked_units: int = 0
    files: dict[Path, str] = field(default_factory=dict)
    """What each was made from: a root jobnet's name in JP1, or the place of a crontab's line."""
    problems: list[Problem] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """What the import had to assume, each said once."""
    _texts: dict[Path, str] = field(default_factory=dict)

    def count(self, problems: list[Problem]) -> None:
        """Take the marks of one unit."""
        self.problems += problems
        self.marked_units += bool(problems)

    def add_file(self, origin: str, root: Entry) -> None:
        file = self.out / f"{root.name}.yaml"
        self.files[file], self._texts[file] = origin, as_yaml(root)

    def save(self, sources: Sequence[Path], force: bool) -> None:
        """Sources hold passwords, so the files are private unless everyone may read all of the `sources`."""
        if not force and (there := [file.name for file in self.files if os.path.lexists(file)]):
            raise InputError(
                f"{self.out} already has {listed(there)}. Nothing was written. Pass --force, or another --out."
            )
        save_all(self._texts, private=not all(source.stat().st_mode & stat.S_IROTH for source in sources))
        order = {str(source): position for position, source in enumerate(sources)}
        self.problems.sort(key=lambda problem: (order[problem.source], problem.line))
