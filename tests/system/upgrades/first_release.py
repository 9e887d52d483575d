"""Release 0.1.0, taken from the project's own git history."""

import subprocess

import pytest

from tests.support.processes import CHECKOUT

COMMIT = "96b4d73fa641a7610bd0e663a058473be4c54d23"


def unpack_first_release(folder, *paths):
    """Writes these paths of the release into a new folder, or all of it if none is named."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMIT, *paths], capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"This test needs release 0.1.0, commit {COMMIT}, from the git history of {CHECKOUT}. "
            f"In a shallow clone, run `git fetch --unshallow`. git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    folder.mkdir()
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
    return folder
