"""The inside of `Tripwire` and `WallClock`. Python imports this at start if its folder is on PYTHONPATH."""

import json
import os
import pkgutil
import time
from contextlib import suppress
from pathlib import Path


def _lay_tripwire(function, when, containing, number, fuse):
    holder, _, name = function.rpartition(".")
    owner = pkgutil.resolve_name(holder)
    original = getattr(owner, name)

    def trip(now, arguments):
        if now == when and containing in repr(arguments):
            with suppress(FileNotFoundError):
                Path(fuse).unlink()  # It trips once, however many processes have it.
                os.kill(os.getpid(), number)

    def wrapped(*arguments, **keywords):
        trip("before", arguments)
        result = original(*arguments, **keywords)
        trip("after", arguments)
        return result

    setattr(owner, name, wrapped)


def _shift_wall_clock(offset_file):
    true_ns = time.time_ns
    time.time_ns = lambda: true_ns() + int(offset_file.read_text()) * 10**9
    time.time = lambda: time.time_ns() / 10**9


if wire := os.environ.get("TRIPWIRE"):
    _lay_tripwire(**json.loads(wire))
if offset := os.environ.get("WALL_CLOCK_OFFSET_FILE"):
    _shift_wall_clock(Path(offset))
