import sys
from typing import NamedTuple

import pytest

from jobnet.command_line import log_to_stderr, run_app
from jobnet.log import log
from jobnet_manager.ui.cli import app


class Said(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def jobnet(monkeypatch, capfdbinary, folder):
    """Runs a command in this process, with these variables alone. That is many times cheaper than starting one."""

    def run(env, *arguments):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            for name in ("JOBNET_BROKER", "JOBNET_BROKER_FILE", "JOBNET_RUN"):
                patch.delenv(name, raising=False)
            for name, value in {"XDG_CONFIG_HOME": str(folder), "XDG_DATA_HOME": str(folder), **env}.items():
                patch.setenv(name, value)
            for name in ("handlers", "propagate", "level"):
                patch.setattr(log, name, getattr(log, name))
            patch.setattr(sys, "argv", ["jobnet", *map(str, arguments)])
            log_to_stderr(None)
            run_app(app, "jobnet")
        return Said(ended.value.code or 0, *(own.decode("latin-1") for own in capfdbinary.readouterr()))

    return run
