"""Following a run to its end: a live view on a terminal, plain lines in a pipe."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from jobnet.client import Client, RunStatus, RunSummary, Snapshot
from jobnet.client.session import patiently
from jobnet.model.states import ENDED, UNDER_WAY, WENT_WRONG, State
from jobnet_manager.terminal.hosts import host_lines
from jobnet_manager.terminal.runs import headline
from jobnet_manager.terminal.screen import Cell, columns, counts_text, plain, progress_bar, show, state_text

_FRAME_S = 0.2
_LINE_S = 1.0
_MOST_UNITS_READ = 500
_NO_MANAGER = "No manager is up, so nothing new starts."


def follow(client: Client, run: str, console: Console, check: Callable[[], None] = lambda: None) -> RunStatus:
    """`check` is called between updates, and may raise to give up."""
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            for summary in _updates(client, run, _FRAME_S, check):
                lines = patiently(partial(live_view, client, summary, console.height - 1))
                for text in lines:
                    text.truncate(console.width, overflow="ellipsis")
                live.update(Group(*lines), refresh=True)
        console.print()
    else:
        last = ""
        for summary in _updates(client, run, _LINE_S, check):
            line = f"{summary.state}: {counts_text(summary.counts).plain}"
            line += "" if summary.has_ended or patiently(client.manager) else f". {_NO_MANAGER}"
            if line != last and not summary.has_ended:
                show([plain(f"{time.strftime('%H:%M:%S')} {run} {line}")], console)
            last = line
    return patiently(lambda: client.status(run))


def _updates(client: Client, run: str, period_s: float, check: Callable[[], None]) -> Iterator[RunSummary]:
    while True:
        check()
        yield (summary := patiently(lambda: client.await_end(run, period_s)))
        if summary.has_ended:
            return


def live_view(client: Client, run: RunSummary, height: int) -> list[Text]:
    """Its cost and its height do not grow with the number of jobs."""
    snapshot, ended = client.snapshot(run.id), sum(count for state, count in run.counts.items() if state in ENDED)
    lines = [headline(run), Text.assemble(progress_bar(run.counts, 50), f" {ended:,}/{run.job_count:,}")]
    lines.append(counts_text(run.counts) if run.has_ended or client.manager() else Text(_NO_MANAGER, "red"))
    hosts = sorted(filter(None, map(snapshot.host, snapshot.run.hosts[:100])), key=lambda host: host.host)
    room = max(4, height - len(lines) - 2)
    if sum(1 + len(host.classes) for host in hosts) >= room // 2:
        hosts.sort(key=lambda host: -host.running - host.waiting)
    of_hosts = _fit(host_lines(hosts), room // 2 + 1) if hosts else []
    return [*lines, Text(), *_fit(_unit_lines(snapshot, room - len(of_hosts)), room - len(of_hosts)), Text(), *of_hosts]


def _unit_lines(snapshot: Snapshot, room: int) -> list[Text]:
    """The run's own units. If they do not all fit, those that need attention come first."""
    nodes = list(snapshot.root.expand(range(min(snapshot.root.child_count(), _MOST_UNITS_READ))))
    units = list(zip(nodes, snapshot.read(nodes), strict=True))
    if len(units) > room:
        units.sort(key=lambda unit: (unit[1].state not in WENT_WRONG, unit[1].state not in UNDER_WAY))
    rows: list[list[Cell]] = []
    for node, record in units[: room + 1]:
        if node.kind == "job":
            where = f"{record.host}!{record.class_name}" if record.class_name else record.host or ""
            quiet = record.state is State.PENDING and not node.is_held(record)
            detail = "" if quiet else snapshot.explain(node)[1] or ""
            rows.append([node.path, state_text(record.state), where, plain(detail, "dim")])
        else:
            counts = snapshot.counts(node)
            rows.append([node.path, state_text(record.state), progress_bar(counts, 16), counts_text(counts)])
    return columns(None, rows)


def _fit(lines: list[Text], room: int) -> list[Text]:
    return lines if len(lines) <= room else [*lines[: room - 1], Text("…", "dim")]
