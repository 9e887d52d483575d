"""The folder of agents' files, one for each host of this machine."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from jobnet.command_line import host_or_this_machine
from jobnet.errors import as_input_error
from jobnet.files.agent_file import AgentFile
from jobnet.files.document import read_bytes
from jobnet.files.saving import save_all
from jobnet.files.validation import load
from jobnet_agent.jp1.editing import with_limits
from jobnet_agent.jp1.settings import Section

_ENDING = ".agent.yaml"  # So that a manager's or a jobnet's file in the same folder is not taken for a host.


def folder() -> Path:
    return Path(os.environ.get("JOBNET_CONFIG_DIR") or platformdirs.user_config_path("jobnet")).absolute()


def file_of(host: str) -> Path:
    return folder() / f"{host}{_ENDING}"


def hosts() -> list[str]:
    """This machine, then its logical hosts."""
    configured = sorted(path.name.removesuffix(_ENDING) for path in folder().glob(f"?*{_ENDING}"))
    return list(dict.fromkeys([host_or_this_machine(None), *configured]))


@contextmanager
def locked() -> Iterator[None]:
    """Commands take turns, so that none loses another's change or starts a second agent."""
    folder().mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder(), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def apply(sections: Sequence[Section]) -> None:
    texts: dict[Path, str] = {}
    with locked():
        for section in sections:
            path = file_of(section.host).resolve()
            limits = {section.known[name]: value for name, value in section.values.items()}
            with as_input_error(f"Cannot change {path}: "):
                texts[path] = with_limits(texts[path] if path in texts else _read(path), section.place, limits)
        save_all(texts)


def _read(path: Path) -> str:
    if not path.exists():
        return ""
    load(AgentFile, path)
    return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
