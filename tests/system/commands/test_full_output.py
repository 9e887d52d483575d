"""A command whose own output cannot be written."""

import subprocess
from pathlib import Path

from tests.support.processes import BIN


def test_a_full_disk_under_standard_output_is_an_error_in_words():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([BIN / "jobnet", "schema"], stdout=full, stderr=subprocess.PIPE, text=True)

    assert (done.returncode, done.stderr) == (2, "jobnet: [Errno 28] No space left on device\n")
