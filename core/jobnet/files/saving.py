"""Writing users' files so that no reader, and no crash, finds half of one."""

import os
import secrets
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from jobnet.errors import InputError


def save_all(texts: Mapping[Path, str], private: bool = False) -> None:
    """Write every file to the disk before renaming any, so that a full disk changes none. No link is followed.

    A file that is replaced keeps its permissions. With `private`, a new one is for its owner alone.
    """
    opener = partial(os.open, mode=0o600 if private else 0o666)
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
            with open(draft, "x", encoding="utf-8", opener=opener) as file:
                drafts[path] = draft
                if path.is_file():
                    shutil.copymode(path, draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
