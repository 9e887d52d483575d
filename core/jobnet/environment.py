"""The environment to hand to a child process that may come to run jobs."""

import os
from pathlib import Path


def given_environment() -> dict[str, str]:
    """This process's environment, without the `LC_CTYPE` that Python sets for itself when it finds no locale."""
    environment = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    for entry in os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0"):
        if entry.startswith("LC_CTYPE="):
            environment["LC_CTYPE"] = entry.partition("=")[2]
    return environment
