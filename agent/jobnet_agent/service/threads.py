"""The agent's background threads, none of which may die in silence."""

import threading
import time
from collections.abc import Callable

from jobnet.log import log

_RESTART_S = 5


def keep_running(name: str, loop: Callable[[], object]) -> None:
    """Run the loop in a thread, for as long as the agent lives. If it fails, say so and begin it again."""

    def run() -> None:
        while True:
            try:
                loop()
            except Exception as error:
                log.error("The agent's %s failed, and begins again in %d s: %r", name, _RESTART_S, error)
            time.sleep(_RESTART_S)

    threading.Thread(target=run, name=name, daemon=True).start()
