"""Following a run to its end: a live view on a terminal, plain lines in a pipe."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from rich.console import Console, Group
from rich.live import Live

from jobnet.client import Client, Problem, RunStatus, RunSummary
from jobnet.client.waiting import patiently
from jobnet.command_line import warn
from jobnet_manager.ui.health import alerts
from jobnet_manager.ui.terminal.live_view import NO_MANAGER, live_view
from jobnet_manager.ui.terminal.screen import counts_text, plain, show

_FRAME_S = 0.2
_LINE_S = 1.0
_HEALTH_S = 3.0
_LONGEST_PAUSE_S = 2.0
_PAUSE_PER_WORK = 10


def follow(client: Client, run: str, console: Console, check: Callable[[], None] = lambda: None) -> RunStatus:
    """Show the run until it ends, and return its status. `check` runs between updates, and may raise to give up."""
    if console.is_terminal and not console.is_dumb_terminal:
        _draw(client, _updates(client, run, _FRAME_S, check), _Alerts(client, run), console)
    else:
        _narrate(client, _updates(client, run, _LINE_S, check), _Alerts(client, run), console)
    return patiently(lambda: client.status(run))


class _Alerts:
    """The cluster's problems. They cost more to read than a run's summary does, so they are read less often."""

    def __init__(self, client: Client, run: str) -> None:
        self._client, self._run = client, run
        self._found: list[Problem] = []
        self._good_until = 0.0

    def now(self) -> list[Problem]:
        if time.monotonic() >= self._good_until:
            self._found = alerts(patiently(self._client.health), self._run)
            self._good_until = time.monotonic() + _HEALTH_S
        return self._found


def _updates(client: Client, run: str, period_s: float, check: Callable[[], None]) -> Iterator[RunSummary]:
    """The run's summaries until it ends. A costly view gets fewer, so that watching does not slow the work."""
    summary, pause_s = patiently(lambda: client.summary(run)), period_s
    while not summary.has_ended:
        check()
        summary = RunSummary.of(patiently(partial(client.operations.records.await_end, run, pause_s)))
        began = time.monotonic()
        yield summary
        pause_s = min(max(period_s, _PAUSE_PER_WORK * (time.monotonic() - began)), _LONGEST_PAUSE_S)


def _draw(client: Client, updates: Iterator[RunSummary], problems: _Alerts, console: Console) -> None:
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        for summary in updates:
            lines = patiently(partial(live_view, client, summary, console.width, console.height - 1, problems.now()))
            live.update(Group(*lines), refresh=True)


def _narrate(client: Client, updates: Iterator[RunSummary], problems: _Alerts, console: Console) -> None:
    last, told = "", set[str]()
    for summary in updates:
        if not summary.has_ended:
            line = f"{summary.id} {summary.state}: {counts_text(summary.counts).plain}"
            line += "" if patiently(client.manager) else f". {NO_MANAGER}"
            if line != last:
                show([plain(f"{time.strftime('%H:%M:%S %Z')} {line}")], console)
            for problem in (present := problems.now()):
                if problem.id not in told:
                    warn(problem.message)
            last, told = line, {problem.id for problem in present}
