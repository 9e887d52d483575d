"""Earlier releases, taken from the project's own git history."""

import subprocess

import pytest

from tests.support.processes import CHECKOUT

COMMITS = {1: "96b4d73fa641a7610bd0e663a058473be4c54d23", 2: "0c5b71e9a8522faafdebbe1b0a6cd8165031c653"}
"""By the format that each one stores. The first is 0.1.0."""


def unpack_release(version, folder, *paths):
    """Writes these paths of the release into a new folder, or all of it if none is named."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMITS[version], *paths], capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"This test needs commit {COMMITS[version]} from the git history of {CHECKOUT}. "
            f"In a shallow clone, run `git fetch --unshallow`. git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    folder.mkdir()
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)
    return folder
