"""The two ways to make a job's process: in a session of its own, marked, and with no signal blocked or ignored.

`posix_spawn` returns only once the child has reached its exec, which on a busy host is most of a short job's time.
`quick_spawn.c` returns at once. It is compiled when jobnet is installed, if there is a compiler.
"""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jobnet_agent.keeper import launcher, libc, marks
from jobnet_agent.keeper.programs import Program

LIBRARY = Path(__file__).with_name(f"quick_spawn.{os.uname().machine}.so")


class Descriptors(NamedTuple):
    output: int
    request: int
    """The child's standard input, or -1."""
    reports: int
    """Becomes `launcher.REPORTS` if the program needs that. A failed exec may report its error's number on it."""


SpawnCall = Callable[[Program, Descriptors, int, int], int]
"""Also takes the two marks, and returns the pid."""


def best(library: Path = LIBRARY) -> SpawnCall:
    try:
        function = ctypes.PyDLL(str(library)).quick_spawn
    except OSError:  # It was not compiled, or was compiled for another machine.
        return posix_spawn
    function.argtypes = [ctypes.c_char_p, *[ctypes.c_long] * 3, *[ctypes.c_int] * 4, *[ctypes.c_long] * 2]

    def quick_spawn(program: Program, descriptors: Descriptors, limit: int, slack_ns: int) -> int:
        strings, counts = program.strings, (program.arguments, program.variables)
        pid: int = function(
            strings, len(strings), *counts, *descriptors, program.reports, limit if marks.HAS_ROOM else 0, slack_ns
        )
        if pid < 0:
            raise OSError(-pid, os.strerror(-pid))
        return pid

    return quick_spawn


def posix_spawn(program: Program, descriptors: Descriptors, limit: int, slack_ns: int) -> int:
    moves: libc.Moves = ((descriptors.output, 1), (descriptors.output, 2))
    if descriptors.request >= 0:
        moves += ((descriptors.request, 0),)
    if program.reports:
        moves += ((descriptors.reports, launcher.REPORTS),)
    strings = program.strings.split(b"\0")
    return marks.start_marked(
        limit, slack_ns, libc.spawn, strings[: program.arguments], strings[program.arguments : -1], moves
    )
