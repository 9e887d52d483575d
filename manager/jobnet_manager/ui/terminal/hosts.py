"""Hosts and classes, with their counts against their limits."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from jobnet.client import GroupStatus, HostStatus
from jobnet.model.admission import Load
from jobnet.model.host_groups import name_clash
from jobnet.text import listed
from jobnet_manager.ui.terminal.screen import Cell, columns, plain

_GAUGE = 10
_MOST_MEMBERS = 8


def host_lines(hosts: Sequence[HostStatus], gauges: bool = True) -> list[Text]:
    rows: list[list[Cell]] = []
    for host in hosts:
        rows.append([plain(host.host, "bold"), _presence(host), *_load_cells(host, "", host.own_load)])
        rows += ([f"  !{name}", "", *_load_cells(host, f"{name}.", load)] for name, load in host.classes.items())
    if gauges:
        lines = columns(["HOST", "", "RUNNING", "", "WAITING", ""], rows)
    else:
        lines = columns(["HOST", "", "RUNNING", "WAITING"], ([*row[:2], *row[3::2]] for row in rows))
    if any(host.overridden for host in hosts):
        lines.append(Text("* set with `jobnet limit`", "dim"))
    return lines


def trouble_lines(hosts: Sequence[HostStatus]) -> Iterator[Text]:
    """What `host_lines` marks as a trouble or a warning, in words."""
    for host in hosts:
        if host.trouble:
            yield plain(f"{host.host} starts no jobs: {host.trouble}", "red")
        if host.warning:
            yield plain(f"{host.host}: {host.warning}", "yellow")


def group_lines(groups: Sequence[GroupStatus]) -> list[Text]:
    clashes = [plain(name_clash(own.group), "red") for own in groups if own.is_also_a_host]
    return [*columns(["GROUP", "READY", "RUNNING", "MEMBERS"], map(_group_row, groups)), *clashes] if groups else []


def _group_row(group: GroupStatus) -> list[Cell]:
    """The members that take no jobs come first, so that one among many is seen."""
    ready = [host for host, standing in group.members.items() if standing == "ready"]
    others = [f"{host} ({standing})" for host, standing in group.members.items() if standing != "ready"]
    return [
        plain(group.group, "bold"),
        plain(f"{len(ready):,} of {len(group.members):,}", "red" if not ready else "yellow" if others else "green"),
        f"{group.running:,}/{group.max_running:,}",
        listed([*others, *ready], _MOST_MEMBERS),
    ]


def _presence(host: HostStatus) -> Text:
    presence = Text("online", "green") if host.online else Text("offline", "red")
    presence.append(", trouble" if host.trouble else "", "red")
    presence.append(", warning" if host.warning and not host.trouble else "", "yellow")
    return presence.append(", drained" if host.drained else "", "yellow")


def _load_cells(host: HostStatus, prefix: str, load: Load) -> list[Cell]:
    running, waiting = ("*" if prefix + kind in host.overridden else "" for kind in ("max_running", "max_waiting"))
    return [
        _gauge(load.running, load.max_running, "blue"),
        f"{load.running:,}/{load.max_running:,}{running}",
        _gauge(load.waiting, load.max_waiting, "yellow"),
        f"{load.waiting:,}/{load.max_waiting:,}{waiting}",
    ]


def _gauge(count: int, limit: int, style: str) -> Text:
    """Any job at all shows, and a count may be over a limit that was lowered, even to 0."""
    if not count:
        filled = 0
    elif count >= limit:
        filled = _GAUGE
    else:
        filled = max(1, _GAUGE * count // limit)
    return Text.assemble(("█" * filled, style), ("░" * (_GAUGE - filled), "dim"))
