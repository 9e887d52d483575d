"""What can be wrong with a state folder, in the words that `jobnet hosts` shows. Each ends with the way out."""

import os
from pathlib import Path

from jobnet_agent.state.folder import disk_bytes, free_bytes, journal_reserve
from jobnet_agent.state.journal import is_damage

_LEAST_FREE_BYTES = 128 * 1024
_START_AFRESH = "Once no job runs on the host, stop its agent, move the folder aside, and start the agent again."


def unusable(folder: Path, error: Exception) -> str:
    if is_damage(error):
        return f"The journal in its state folder {folder} is damaged: {error}. {_START_AFRESH}"
    return _unwritable(folder, error.strerror if isinstance(error, OSError) else error)


def unreadable(folder: Path, error: Exception) -> str:
    if is_damage(error):
        return unusable(folder, error)
    return f"Cannot read the journal in its state folder {folder}: {error}. Mend that, and restart its agent."


def deleted(folder: Path) -> str:
    return (
        f"The journal in its state folder {folder} was deleted or replaced. "
        "Once no job runs on the host, restart its agent."
    )


def look_for_trouble(folder: Path) -> str:
    """What will keep the folder from being written, or nothing. This finds it before a job has to."""
    if not os.access(folder, os.W_OK):
        return _unwritable(folder, "it is read-only")
    return _unwritable(folder, "its disk is full") if free_bytes(folder) < _LEAST_FREE_BYTES else ""


def disk_warning(folder: Path) -> str:
    if free_bytes(folder) >= journal_reserve(disk_bytes(folder)):
        return ""
    return f"The disk of its state folder {folder} is nearly full, so jobs' output is dropped. Make room there."


def _unwritable(folder: Path, cause: object) -> str:
    return f"Cannot write its state folder {folder}: {cause}. Mend that, and its jobs start by themselves."
