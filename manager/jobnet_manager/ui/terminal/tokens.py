"""The list of named tokens."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from jobnet.client.tokens import TokenStatus
from jobnet_manager.ui.terminal.screen import Cell, columns, plain


def token_lines(tokens: Sequence[TokenStatus]) -> Iterator[Text]:
    if not tokens:
        yield plain("No tokens. Make one with `jobnet token add NAME --role ROLE`.")
        return
    yield from columns(["NAME", "ROLE", "PROJECTS", "EXPIRES", "ADDED"], map(_row, tokens))


def _row(token: TokenStatus) -> list[Cell]:
    projects = "(all)" if token.projects is None else ", ".join(token.projects)
    when = f"{token.expires_at.astimezone():%Y-%m-%d %H:%M}" if token.expires_at else "never"
    expires = plain(f"{when} (expired)", "red") if token.expired else when
    return [token.name, token.role, projects, expires, f"{token.added_at.astimezone():%Y-%m-%d} by {token.added_by}"]
