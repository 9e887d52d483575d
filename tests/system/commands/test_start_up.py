"""What happens before a command gets to its work."""

import subprocess
import tomllib

import pytest

from tests.support.processes import BIN, CHECKOUT, clean_environment

PROGRAMS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["scripts"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_ctrl_c_while_a_command_loads_its_libraries_is_quiet(folder, program):
    (folder / "typer.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")  # Every command imports it.
    (folder / "sitecustomize.py").write_text("import signal; signal.signal(signal.SIGINT, signal.default_int_handler)")

    done = subprocess.run([BIN / program, "--help"], env=clean_environment(PYTHONPATH=str(folder)), capture_output=True)

    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")
