"""Which git commit a deploy's files come from.

The repository may be someone else's, and its configuration can name programs that `git status` would run. So this
asks git only for object ids, lets it fetch nothing, and hashes the files itself.
"""

import hashlib
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from jobnet.model.deploys import GitCommit

_TIMEOUT_S = 10
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def commit_of(folder: Path, files: Iterable[Path]) -> GitCommit | None:
    """The folder's commit, which is dirty unless it has each of these files just as it is on disk.

    None if git is not installed, finds no commit there, or distrusts the repository's owner.
    """
    try:
        top, _, head = _git(folder, "rev-parse", "--show-toplevel", "HEAD").rpartition("\n")
        paths = sorted({file.resolve() for file in files})
        asked = "".join(f"{head}:{os.path.relpath(path, top)}\n" for path in paths if path.is_relative_to(top))
        stored = _git(folder, "cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")
        return GitCommit(head, dirty=stored != [_blob_id(path, head) for path in paths])
    except (OSError, subprocess.SubprocessError):
        return None


def _git(folder: Path, *arguments: str, stdin: str = "") -> str:
    # Inside a git hook, variables such as GIT_DIR describe the hook's repository, not the folder's.
    own = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
    done = subprocess.run(
        ["git", "-C", folder.absolute(), "-c", "core.fsmonitor=false", *arguments],
        input=os.fsencode(stdin),
        env=own | _NO_FETCHING,
        capture_output=True,
        timeout=_TIMEOUT_S,
        check=True,
    )
    return os.fsdecode(done.stdout).removesuffix("\n")


def _blob_id(path: Path, like: str) -> str:
    """A file's id in a repository whose ids look like this one."""
    data = path.read_bytes() if path.is_file() else b""
    blob = b"blob %d\0%b" % (len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", blob, usedforsecurity=False).hexdigest()
