"""Makes a process signal itself at a chosen function. Python imports this at start if it is on PYTHONPATH."""

import json
import os
import pkgutil
from contextlib import suppress


def _install(function, when, containing, number, fuse):
    holder, _, name = function.rpartition(".")
    owner = pkgutil.resolve_name(holder)
    original = getattr(owner, name)

    def trip(now, arguments):
        if now == when and containing in repr(arguments):
            with suppress(FileNotFoundError):
                os.unlink(fuse)  # noqa: PTH108  # It trips once, however many processes have it.
                os.kill(os.getpid(), number)

    def wrapped(*arguments, **keywords):
        trip("before", arguments)
        result = original(*arguments, **keywords)
        trip("after", arguments)
        return result

    setattr(owner, name, wrapped)


_install(**json.loads(os.environ["TRIPWIRE"]))
