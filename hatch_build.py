"""Compiles the keeper's `quick_spawn.c` for a wheel. Where that cannot be done, jobnet works without it."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = Path(__file__).parent / "agent" / "jobnet_agent" / "keeper" / "quick_spawn.c"


def compile_into(folder):
    """The library is named for its processor, so the wheel still installs and works on any other."""
    library = folder / f"quick_spawn.{os.uname().machine}.so"
    compiler = shlex.split(os.environ.get("CC") or "cc")
    subprocess.run([*compiler, "-O2", "-shared", "-fPIC", "-Wl,-z,now", "-o", library, SOURCE], check=True)
    return library


class QuickSpawn(BuildHookInterface):
    def initialize(self, version, build_data):
        self._scratch = tempfile.TemporaryDirectory()
        try:
            library = compile_into(SOURCE.parent if version == "editable" else Path(self._scratch.name))
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Short jobs will start more slowly, as {SOURCE.name} was not compiled: {error}")
            return
        if version != "editable":
            build_data["force_include"][str(library)] = f"jobnet_agent/keeper/{library.name}"

    def finalize(self, version, build_data, artifact_path):
        self._scratch.cleanup()
