import json
import sys
from typing import NamedTuple

import pytest

from jobnet.command_line import run_app
from jobnet_manager.ui.cli import app


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def times(self, run=0):
        """Each job's start and end, in minutes."""
        jobs = self.json["runs"][run]["jobs"]
        return {job["path"]: (job["start_s"] / 60, job["end_s"] / 60) for job in jobs if job["start_s"] is not None}


@pytest.fixture
def simulate(tmp_path, monkeypatch, capsys):
    """Runs the command in this process. Each keyword is the text of a file, such as `night` for night.yaml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JOBNET_BROKER", f"unix://{tmp_path}/absent")

    def run(*arguments, cluster="hosts: {a: {}}", **files):
        for name, text in {"cluster": cluster, **files}.items():
            (tmp_path / f"{name}.yaml").write_text(text)
        monkeypatch.setattr(sys, "argv", ["jobnet", "simulate", "--cluster", "cluster.yaml", *arguments])
        with pytest.raises(SystemExit) as ending:
            run_app(app, "jobnet")
        return Done(ending.value.code, *capsys.readouterr())

    return run
