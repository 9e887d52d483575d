"""Sharing the work of keeping pages up to date, so that watching a cluster does not slow it.

Everyone who looks at the same thing gets one rendering. Each rendering is kept for long enough that all of them
together take about `_CPU_SHARE` of a core, so a page is refreshed less often if it is costly or many are open.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool

from jobnet_manager.ui.web.slow_results import SlowResults

_CPU_SHARE = 0.04
_SOONEST_S = 1.0
_LATEST_S = 60.0
_STILL_WATCHED_S = 2.0


class Rendering(NamedTuple):
    html: str
    good_until: float


class SharedRenderings:
    """The latest rendering of each page that someone has open. It must be used from one event loop."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._kept: dict[Hashable, asyncio.Task[Rendering]] = {}
        self.slow = SlowResults(self._fair_s, clock)
        """What pages cannot wait for. All of it together has the share of one page, and has no `_LATEST_S`."""

    async def get(self, key: Hashable, render: Callable[[], str]) -> tuple[str, float]:
        """The markup, and the seconds until there can be newer."""
        if key not in self._kept or self._is_older(self._kept[key], 0):
            self._kept = {key: task for key, task in self._kept.items() if not self._is_older(task, _STILL_WATCHED_S)}
            self._kept[key] = asyncio.create_task(run_in_threadpool(self._timed, render))
        html, good_until = await asyncio.shield(self._kept[key])
        return html, max(0, good_until - self._clock())

    def forget(self) -> None:
        self._kept = {}

    def _timed(self, render: Callable[[], str]) -> Rendering:
        began = time.thread_time()
        html = render()
        return Rendering(html, self._clock() + min(_LATEST_S, self._fair_s(time.thread_time() - began)))

    def _fair_s(self, cpu_s: float) -> float:
        return max(_SOONEST_S, cpu_s * (len(self._kept) + bool(self.slow.wanted())) / _CPU_SHARE)

    def _is_older(self, task: asyncio.Task[Rendering], grace_s: float) -> bool:
        return task.done() and (task.exception() is not None or task.result().good_until + grace_s <= self._clock())
