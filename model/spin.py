"""Running SPIN: it turns the model into a C program, `pan`, which visits every state."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

SOURCE = Path(__file__).parent
MOST_STEPS = 10_000
MOST_MEGABYTES = 2000

Settings = Mapping[str, int | str]


class CutShortError(Exception):
    """A search ended with states left to visit and no counterexample, so it shows nothing."""


@dataclass(frozen=True)
class Result:
    states: int
    broken: str | None
    """The first promise that was found broken."""
    reached: frozenset[str]
    """The names of the witnesses that the search came by."""


def search(settings: Settings, most_steps: int = MOST_STEPS, most_megabytes: int = MOST_MEGABYTES) -> Result:
    """Visit every state, or stop at the first that breaks a promise. States are stored whole, so none is skipped."""
    with _built(settings, f"-DMEMLIM={most_megabytes}") as folder:
        output = _run(folder, "./pan", "-n", "-w22", f"-m{most_steps}")
    broken = re.search(r"assertion violated (\w+) ", output)
    if not broken and ("errors: 0\n" not in output or "depth too small" in output or "not completed" in output):
        raise CutShortError(output)
    states = re.findall(r"(\S+) states, stored", output)[-1]
    reached = re.findall(r"^reached (\w+)$", output, re.MULTILINE)
    return Result(int(float(states)), broken[1] if broken else None, frozenset(reached))


def shortest_counterexample(settings: Settings) -> list[str]:
    """The steps that break a promise, in words. `search` must have found that there are some."""
    with _built(settings, "-DREACH", f"-DMEMLIM={MOST_MEGABYTES}") as folder:
        next(steps for steps in count(1) if "assertion violated" in _run(folder, "./pan", "-n", "-w20", f"-m{steps}"))
        return re.findall(r"^[A-Z].*\.$", _run(folder, "./pan", "-r", "-S"), re.MULTILINE)


@contextmanager
def _built(settings: Settings, *options: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="jobnet-model-") as name:
        folder = Path(name)
        for file in SOURCE.glob("*.pml"):
            shutil.copy(file, folder)
        _run(folder, "spin", *(f"-D{key}={value}" for key, value in settings.items()), "-a", "protocol.pml")
        # Every step touches shared variables, which leaves SPIN's partial order reduction nothing to save.
        _run(folder, "gcc", "-w", "-O1", "-DSAFETY", "-DNOREDUCE", *options, "-o", "pan", "pan.c")
        yield folder


def _run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(f"`{' '.join(command)}` ended with status {done.returncode}:\n{done.stdout}")
    return done.stdout
