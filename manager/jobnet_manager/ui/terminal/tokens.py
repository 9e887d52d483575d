"""The list of named tokens."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from jobnet.client.tokens import TokenStatus
from jobnet_manager.ui.terminal.screen import Cell, columns, local_time, plain


def token_lines(tokens: Sequence[TokenStatus]) -> Iterator[Text]:
    if not tokens:
        yield plain("No tokens. Make one with `jobnet token add NAME --role ROLE`.")
        return
    yield from columns(["NAME", "ROLE", "PROJECTS", "EXPIRES", "ADDED"], map(_row, tokens))


def _row(token: TokenStatus) -> list[Cell]:
    projects = "(all)" if token.projects is None else ", ".join(token.projects)
    when = local_time(token.expires_at, "%Y-%m-%d %H:%M") or "never"
    expires = plain(f"{when} (expired)", "red") if token.expired else when
    return [token.name, token.role, projects, expires, f"{token.added_at.astimezone():%Y-%m-%d} by {token.added_by}"]
