"""One frame of the live view: a run's progress, its units, and its hosts against their limits."""

from collections.abc import Sequence
from textwrap import wrap

from rich.text import Text

from jobnet.client import Client, Problem, RunSummary, Snapshot
from jobnet.model.nodes import Node
from jobnet.model.placement import Placement
from jobnet.model.states import ENDED, UNDER_WAY, WENT_WRONG, State
from jobnet.model.times import instant
from jobnet.text import counted
from jobnet_manager.ui.terminal.hosts import host_lines
from jobnet_manager.ui.terminal.runs import headline
from jobnet_manager.ui.terminal.screen import Cell, columns, counts_text, plain, progress_bar, state_text, took

NO_MANAGER = "No manager is up, so nothing new starts."
_MOST_UNITS_READ = 1000
_MOST_HOSTS_READ = 200
_NARROW = 70


def live_view(client: Client, run: RunSummary, width: int, height: int, alerts: Sequence[Problem] = ()) -> list[Text]:
    """One frame, cut to fit the terminal. Its cost does not grow with the number of jobs."""
    snapshot, ended = client.snapshot(run.id), sum(count for state, count in run.counts.items() if state in ENDED)
    share = f" {ended:,}/{run.job_count:,}"
    lines = [headline(run), progress_bar(run.counts, min(50, width - len(share))).append(share)]
    lines += [counts_text(run.counts) if run.has_ended or client.manager() else Text(NO_MANAGER, "red")]
    lines += [*_alert_lines(alerts, width)[: height // 4], Text()]
    room = max(4, height - len(lines) - 2)
    units = _units(snapshot.root, ended / run.job_count, room // 2)
    hosts = _host_lines(snapshot, max(room // 2, room - len(units)), width)
    lines += [*_unit_lines(snapshot, units, room - len(hosts), width), Text()]
    if hosts:
        lines += [*hosts, Text()]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines[:height]


def _alert_lines(alerts: Sequence[Problem], width: int) -> list[Text]:
    wrapped = (wrap(alert.message, max(20, width), initial_indent="! ", subsequent_indent="  ") for alert in alerts)
    return [plain(line, "yellow") for lines in wrapped for line in lines]


def _units(root: Node, progress: float, room: int) -> list[Node]:
    """The run's own units, and as many levels below as fit. The choice ignores states, so rows do not jump about."""
    total = root.child_count()
    first = max(0, min(int(progress * total) - _MOST_UNITS_READ // 2, total - _MOST_UNITS_READ))
    level = list(root.expand(range(total)[first : first + _MOST_UNITS_READ]))
    units = list(level)
    while jobnets := [node for node in level if node.kind == "jobnet"]:
        if len(units) + sum(node.child_count() for node in jobnets) > room:
            break
        units += (level := [child for node in jobnets for child in node.expand()])
    return sorted(units, key=lambda node: node.index)


def _unit_lines(snapshot: Snapshot, units: list[Node], room: int, width: int) -> list[Text]:
    """A row for each unit. If they do not all fit, those that need attention come first."""
    states = {node.index: record.state for node, record in zip(units, snapshot.read(units), strict=True)}
    if len(units) <= room:
        return columns(None, (_unit_row(snapshot, node, width) for node in units), width // 3)
    wrong = [node for node in units if states[node.index] in WENT_WRONG]
    others = sorted(
        (node for node in units if states[node.index] not in WENT_WRONG), key=lambda n: _rank(states[n.index])
    )
    shown = [*wrong[: room // 2], *others, *wrong[room // 2 :]][: room - 1]
    lines = columns(None, (_unit_row(snapshot, node, width) for node in shown), width // 3)
    return [*lines, Text(f"… and {snapshot.root.child_count() - len(shown):,} more", "dim")]


def _rank(state: State) -> tuple[bool, ...]:
    return state is not State.RUNNING, state not in UNDER_WAY, state in ENDED


def _unit_row(snapshot: Snapshot, node: Node, width: int) -> list[Cell]:
    record, name = snapshot.record(node), plain("  " * (len(node.lineage()) - 2) + node.step.name)
    name.truncate(width // 3, overflow="ellipsis")
    if node.kind != "job":
        counts = snapshot.counts(node)
        return [name, state_text(record.state), progress_bar(counts, 8 if width < _NARROW else 16), counts_text(counts)]
    quiet = record.state is State.PENDING and not node.is_held(record)
    detail = None if quiet else snapshot.explain(node)[1] or took(instant(record.started_at), instant(record.ended_at))
    where = Placement.of(record.host, record.class_name)
    return [name, state_text(record.state), str(where), plain(detail or "", "dim")]


def _host_lines(snapshot: Snapshot, room: int, width: int) -> list[Text]:
    """The run's hosts. If they do not all fit: those absent or in trouble, then the busiest, and no idle class."""
    hosts = list(filter(None, snapshot.hosts(sorted(snapshot.run.hosts)[:_MOST_HOSTS_READ])))
    lines = host_lines(hosts, gauges=width >= _NARROW) if hosts else []
    if len(lines) <= room:
        return lines
    shown, left = [], room - 2
    for host in sorted(hosts, key=lambda host: (host.online and not host.trouble, -host.running - host.waiting)):
        busy = [(name, load) for name, load in host.classes.items() if load.running or load.waiting]
        if left > 0:
            host.classes = dict(busy[: left - 1])
            shown.append(host)
            left -= 1 + len(host.classes)
    more = len(snapshot.run.hosts) - len(shown)
    lines = host_lines(sorted(shown, key=lambda host: host.host), gauges=width >= _NARROW)
    return [*lines, Text(f"… and {counted(more, 'more host')}", "dim")] if more else lines
