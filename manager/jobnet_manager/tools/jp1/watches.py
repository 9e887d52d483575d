"""File-watch jobs: the path that one watches, and the macro variables in which it passes on the file's name."""

import re

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import commands, macros
from jobnet_manager.tools.jp1.unit_reader import UnitReader

_KIND = "file watch"
_FILE_NAME = re.compile(r"(\??)(AJS2[A-Za-z0-9_]{0,250})\1:FLFNAME")
_ANY_CHANGE = "A watch for new files also takes an old one that is rewritten, which JP1's does only with `flwc=c:m`."


def convert(job: UnitReader) -> None:
    if not (path := watched_path(job)):
        job.entry.keys["command"] = commands.PLACEHOLDER
        return
    names = passed_names(job)
    if len(names) > 1:
        job.mark(_KIND, f"It passes the file's name as {len(names)} variables, and a wait has one output.", "jpoif")
    key, text = ("glob", as_glob(path)) if names or "*" in path else ("file", path)
    wait: dict[str, object] = {key: macros.in_setting(text, "flwf", job)}
    job.entry.keys["wait_for"] = wait
    if not takes_existing(job):
        wait["new"] = True
    elif key == "file":
        wait["settle"] = "3s"  # With no other key, a wait for a `file` would not wait for its writer, as JP1 does.
    if names:
        job.entry.keys["outputs"] = names[:1]
        job.written = frozenset(names[:1])
        if "*" in path:
            why = "If several files fit, its variable names the last in sorted order. Check that any one will do."
            job.mark(_KIND, why, "jpoif")


def watched_path(job: UnitReader) -> str:
    """Empty if there is none that could be waited for."""
    job.number("flwi", 1)
    path = job.text("flwf")
    if path.startswith(("/", "?AJS2")) and path.rpartition("/")[2].strip() not in ("", ".", ".."):
        return path
    job.mark(_KIND, f"{shown(f'flwf={path}')} is not the full Unix path of a file.", "flwf")
    job.keep_as_comment(job.take("flwc", "flco", "jpoif"))
    return ""


def takes_existing(job: UnitReader, fires_again: bool = False) -> bool:
    """Whether a file that is there when the watch begins counts."""
    changes, existing = job.choice("flwc", ("c", "c:s", "c:m"), "c"), job.choice("flco", ("y", "n"), "n") == "y"
    if changes != "c:m" and (fires_again or not existing):
        job.assume(_ANY_CHANGE)
    return existing


def passed_names(job: UnitReader) -> list[str]:
    names = []
    for parameter in job.take("jpoif"):
        if found := _FILE_NAME.fullmatch(parameter.value):
            names.append(found[2])
        else:
            job.mark(_KIND, f"There is no counterpart of {shown(parameter)}.", parameter)
    return list(dict.fromkeys(names))


def as_glob(path: str) -> str:
    """JP1's only wildcard is `*`, so ours are put in brackets. Macro variables stay as they are."""
    return re.sub(
        rf"{macros.MACRO.pattern}|(?P<stars>\*+)|[?\[{{]",
        lambda found: found[0] if found[1] else "*" if found["stars"] else f"[{found[0]}]",
        path,
    )
