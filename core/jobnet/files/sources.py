"""The one way by which a jobnet reads other files: for `include`, `for_each` and `calendar`."""

import os
import stat
from pathlib import Path

from jobnet.errors import InputError
from jobnet.files.document import read_bytes
from jobnet.files.problems import IncludedLine
from jobnet.text import printable


def read_regular_file(path: Path) -> bytes:
    """`read_bytes`, but never of a pipe or a device, which might not end."""
    try:
        is_regular = stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        raise InputError(printable(f"Cannot read {path}: {error.strerror}.")) from None
    if not is_regular:
        raise InputError(printable(f"Cannot read {path}: it is a folder, a pipe or a device. Name a regular file."))
    return read_bytes(path)


class Sources:
    """The files that one jobnet names. Text that came without a folder, as through the API, has no `Sources`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._data: dict[Path, bytes] = {}
        self.named: set[str] = set()
        """The real path of each file that a key names, whether or not it could be read."""

    def locate(self, name: str | Path, line: int) -> Path:
        """A name starts at the folder of the file in which it was typed."""
        path = (line.inclusion.path.parent if isinstance(line, IncludedLine) else self._folder) / name
        if path not in self._data:
            self.named.add(os.path.realpath(path))
        return path

    def read(self, path: Path) -> bytes:
        if path not in self._data:
            self._data[path] = read_regular_file(path)
        return self._data[path]

    def texts(self) -> dict[str, str]:
        """Each file that was read, by its path from the jobnet's folder."""
        return {os.path.relpath(path, self._folder): data.decode("utf-8-sig") for path, data in self._data.items()}
