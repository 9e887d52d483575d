"""How a manager was asked to run."""

from dataclasses import dataclass
from pathlib import Path

from jobnet.files.manager_file import ManagerFile


@dataclass(frozen=True)
class Options:
    config: ManagerFile
    machine: str
    local_host: str | None
    """None keeps the stored one or, on a new broker, stores this machine's name."""
    host_timeout_ms: int
    keep_ms: int
    allow_volatile_broker: bool = False
    known_hosts: frozenset[str] | None = None
    """Set for a throwaway cluster, to which no other host will ever come."""
    state_dir: Path | None = None
    """A throwaway cluster has none, and so no archive, whatever its file says."""

    @property
    def archive_url(self) -> str | None:
        """None if there is no archive. A relative SQLite file is in `state_dir`."""
        url = self.config.archive.get_secret_value() if self.config.archive else "sqlite:///archive.sqlite"
        return url if self.state_dir and url != "none" else None

    @property
    def sends_notices(self) -> bool:
        """Trying a jobnet out must wake nobody."""
        return self.known_hosts is None
