"""The audit trail as a table."""

from collections.abc import Iterable

from rich.text import Text

from jobnet.client import AuditEntry
from jobnet_manager.ui.terminal.screen import Cell, columns, local_time, plain

_STYLES = {"done": "", "refused": "red", "unknown": "yellow"}


def audit_lines(entries: Iterable[AuditEntry]) -> list[Text]:
    return columns(["AT", "BY", "ACTION", "TARGET", "DETAIL"], map(_row, entries))


def _row(entry: AuditEntry) -> list[Cell]:
    target = f"{entry.target} ({entry.name}@{entry.date})" if entry.run else entry.target
    return [local_time(entry.at), entry.by, entry.action, target, plain(entry.detail, _STYLES[entry.outcome])]
