"""The one way by which a jobnet reads other files: for `include`, `for_each` and `calendar`."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from jobnet.errors import InputError
from jobnet.files.document import read_bytes
from jobnet.files.problems import IncludedLine
from jobnet.text import printable


class Files(Protocol):
    """Where files are read from."""

    def identity(self, path: Path) -> str:
        """The same for every path to one file or folder."""

    def read(self, path: Path) -> bytes: ...


class FilesOnDisk:
    def identity(self, path: Path) -> str:
        return os.path.realpath(path)

    def read(self, path: Path) -> bytes:
        """Never of a pipe or a device, which might not end."""
        try:
            is_regular = stat.S_ISREG(path.stat().st_mode)
        except OSError as error:
            raise InputError(printable(f"Cannot read {path}: {error.strerror}.")) from None
        if not is_regular:
            raise InputError(printable(f"Cannot read {path}: it is a folder, a pipe or a device. Name a regular file."))
        return read_bytes(path)


class FilesInMemory:
    """Files that were sent, by their paths. Whatever a path says, the disk is not asked."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents = {os.path.normpath(name): data for name, data in contents.items()}

    def identity(self, path: Path) -> str:
        return os.path.normpath(path)

    def read(self, path: Path) -> bytes:
        if (data := self._contents.get(self.identity(path))) is None:
            raise InputError(printable(f"Cannot read {path}: it is not among the files that were sent. Send it too."))
        return data


class Sources:
    """The files that one jobnet names. A lone text with no folder, as through the API, has no `Sources`."""

    def __init__(self, folder: Path, files: Files) -> None:
        self.files = files
        self._folder = folder
        self._data: dict[Path, bytes] = {}
        self.named: set[str] = set()
        """The identity of each file that a key names, whether or not it could be read."""

    def locate(self, name: str | Path, line: int) -> Path:
        """A name starts at the folder of the file in which it was typed."""
        path = (line.inclusion.path.parent if isinstance(line, IncludedLine) else self._folder) / name
        if path not in self._data:
            self.named.add(self.files.identity(path))
        return path

    def read(self, path: Path) -> bytes:
        if path not in self._data:
            self._data[path] = self.files.read(path)
        return self._data[path]

    def texts(self) -> dict[str, str]:
        """Each file that was read, by its path from the jobnet's folder."""
        return {os.path.relpath(path, self._folder): data.decode("utf-8-sig") for path, data in self._data.items()}
