"""Looking at files, for waits and watches alike. Any call here can hang, so none is made in the agent's own process.

Each takes a `touch`, which is told of a path just before that is touched, and now and then during a long look.
"""

# ruff: noqa: PTH115, PTH116, PTH118, PTH119, PTH208 (these paths are bytes, which pathlib does not take)
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from jobnet.model.patterns import is_plain, name_test, names_of

Touch = Callable[[bytes], None]
OnError = Callable[[bytes, OSError], None]
FILES_A_TOUCH = 200


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def there_since(status: os.stat_result) -> int:
    """When the file was last changed or moved, in milliseconds. Unlike its mtime, no program can set this."""
    return status.st_ctime_ns // 1_000_000


def split_pattern(pattern: bytes, start: bytes = b"/") -> tuple[bytes, list[bytes], bytes]:
    """The folder that comes before any wildcard, the pattern's names for folders in that, and its name for files."""
    *folders, last = names_of(pattern)
    base = b"/" if pattern.startswith(b"/") else start
    while folders and is_plain(folders[0]):
        base = os.path.join(base, name) if (name := folders.pop(0)) else base
    return base, folders, last


def folders_in(base: bytes, wanted: list[bytes], touch: Touch, on_error: OnError) -> list[bytes]:
    """The paths below `base` that fit these names, one for each level. Some may not be there, or be no folders."""
    folders = [base]
    for name in wanted:
        above, folders = folders, []
        for folder in above:
            if is_plain(name):
                folders.append(os.path.join(folder, name))
                continue
            try:
                entries = list(entries_in(folder, name, touch))
                folders += (own.path for own in entries if own.is_symlink() or own.is_dir())
            except OSError as error:
                on_error(folder, error)
    return folders


def entries_in(folder: bytes, wanted: bytes, touch: Touch) -> Iterator[os.DirEntry[bytes]]:
    fits = name_test(wanted)
    touch(folder)
    with os.scandir(folder) as entries:
        for count, entry in enumerate(entries, 1):
            if not count % FILES_A_TOUCH:
                touch(folder)
            if fits(entry.name):
                yield entry


def regular_file(path: bytes) -> os.stat_result | None:
    """None if it is gone, or is something else. A link counts as what it leads to."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def being_written(paths: Collection[bytes], touch: Touch) -> set[bytes]:
    """Those of these files that a process has open for writing, of the processes that this user may look into.

    An open file is touched only if it has the name of one of these, as any other may be on a mount that hangs.
    """
    by_name: dict[bytes, list[bytes]] = {}
    for count, path in enumerate(paths):
        if not count % FILES_A_TOUCH:
            touch(path)
        real = os.path.realpath(path) if os.path.islink(path) else path  # noqa: PTH114
        by_name.setdefault(os.path.basename(real), []).append(path)
    found = set[bytes]()
    for link, name in _open_for_writing(touch) if paths else ():
        for path in by_name.get(name, ()):
            touch(path)
            with suppress(OSError):
                if _is_open_as(os.stat(path), link):
                    found.add(path)
    return found


def _is_open_as(status: os.stat_result, link: bytes) -> bool:
    """From Linux 5.14, /proc tells an open file's inode, so a namesake on a mount that hangs is not touched either."""
    with open(link.replace(b"/fd/", b"/fdinfo/"), "rb") as file:  # noqa: PTH123
        inode = re.search(rb"^ino:\s*(\d+)", file.read(), re.MULTILINE)
    return (not inode or int(inode[1]) == status.st_ino) and os.path.samestat(os.stat(link), status)


def _open_for_writing(touch: Touch) -> Iterator[tuple[bytes, bytes]]:
    """The link in /proc and the file's own name, for each descriptor that may write."""
    for process in filter(bytes.isdigit, os.listdir(b"/proc")):
        touch(b"/proc")
        with suppress(OSError), os.scandir(b"/proc/%b/fd" % process) as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    if descriptor.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        yield descriptor.path, os.path.basename(os.readlink(descriptor.path))
