"""Where each installed command begins. Importing its code takes a while, and Ctrl-C must be quiet meanwhile."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module

INTERRUPTED = 128 + signal.SIGINT
"""The exit status after Ctrl-C."""


def _program(module: str, function: str) -> Callable[[], None]:
    def start() -> None:
        # There is nothing to clean up yet, and libraries turn an exception in mid-import into others, or swallow it.
        if (handler := signal.getsignal(signal.SIGINT)) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
        # Modules, and a large run's million objects, stay until the end. Scanning them is a quarter of a short command.
        gc.set_threshold(50_000)
        main = getattr(import_module(module), function)
        try:
            signal.signal(signal.SIGINT, handler)
            main()
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        finally:
            gc.freeze()  # Or Python would scan them once more as it exits.

    return start


jobnet = _program("jobnet_manager.ui.cli", "main")
jobnet_agent = _program("jobnet_agent.cli", "main")
ajsqlstart = _program("jobnet_agent.jp1.cli", "ajsqlstart")
ajsqlstatus = _program("jobnet_agent.jp1.cli", "ajsqlstatus")
ajsqlstop = _program("jobnet_agent.jp1.cli", "ajsqlstop")
jajs_config = _program("jobnet_agent.jp1.cli", "jajs_config")
jbssetcnf = _program("jobnet_agent.jp1.cli", "jbssetcnf")
