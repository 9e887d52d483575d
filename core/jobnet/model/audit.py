"""The entries of the audit trail."""

import re
import secrets
from contextvars import ContextVar
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from jobnet.model.records import RunRecord
from jobnet.text import printable

Outcome = Literal["done", "refused", "unknown"]
"""It is `unknown` from just before a change until its caller has seen how it ended, and stays so if it never does."""
NOBODY = "-"
"""Stands for a caller who has not shown who they are."""

_LONGEST_NAME, _LONGEST_TARGET, _LONGEST_DETAIL = 100, 300, 500
_SECRET = re.compile(r"(?<=://)[^/\s]*(?=@)|jobnet_[\w.-]{1,64}_[0-9a-f]{16,}")
"""The login in a URL, or a token. People paste either where a name belongs."""


def _new_id() -> str:
    return secrets.token_hex(12)


class Entry(Struct, omit_defaults=True):
    """One change or refusal. The trail is only added to, so a later entry with the same id replaces an earlier one."""

    by: str
    action: str
    target: str = ""
    detail: str = ""
    outcome: Outcome = "done"
    verified: bool = False
    """Whether the server vouches for `by`. Whoever holds the broker's password can give any name."""
    project: str = ""
    name: str = ""
    date: str = ""
    run: str = ""
    """These say which jobnet, business date and run it is about."""
    for_admins: bool = False
    id: str = field(default_factory=_new_id)
    at: int = 0
    """The broker sets this."""

    def fit_to_store(self) -> "Entry":
        """With its users' text as short, printable lines."""
        return replace(
            self,
            by=_line(self.by, _LONGEST_NAME),
            action=_line(self.action, _LONGEST_NAME),
            target=_line(self.target, _LONGEST_TARGET),
            detail=_line(self.detail, _LONGEST_DETAIL),
            project=_line(self.project, _LONGEST_TARGET),
            name=_line(self.name, _LONGEST_TARGET),
        )


under_way = ContextVar[Entry | None]("under_way", default=None)
"""The entry of the operation that this thread is carrying out."""


def start_of(run: RunRecord) -> Entry:
    """The entry that is stored in one step with a new run. It has the run's id."""
    asked = under_way.get() or Entry(run.by, "submit")
    about = run.project, run.name, run.date, run.id
    return Entry(run.by, "submit", run.id, asked.detail, "done", asked.verified, *about, id=run.id)


def order_id(number: int = 0) -> str:
    """An order shares its id with its entry, so that the archive knows the two for one. `kill --all` has several."""
    entry = under_way.get()
    return numbered(entry.id, number) if entry else _new_id()


def numbered(entry_id: str, number: int) -> str:
    return f"{entry_id}.{number}" if number else entry_id


def _line(text: str, most: int) -> str:
    line = printable(_SECRET.sub("***", text[: 4 * most]).replace("\n", " "))
    return line if len(line) <= most else f"{line[: most - 1]}…"
