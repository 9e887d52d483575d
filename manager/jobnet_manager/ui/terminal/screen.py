"""Styles, columns and small pieces that the views share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.text import Text

from jobnet.model.states import ENDED, State
from jobnet.model.times import format_duration
from jobnet.text import printable

Cell = str | Text
_LOOKS = {
    State.PENDING: ("·", "dim"),
    State.SENT: ("→", "cyan"),
    State.WAITING: ("◌", "yellow"),
    State.RUNNING: ("●", "blue"),
    State.SUCCEEDED: ("✓", "green"),
    State.WARNING: ("!", "yellow"),
    State.FAILED: ("✗", "red"),
    State.FAILED_TO_START: ("⊘", "red"),
    State.KILLED: ("■", "magenta"),
    State.LOST: ("?", "bold red"),
    State.SKIPPED: ("-", "dim"),
    State.BYPASSED: ("»", "dim"),
}


def new_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def state_text(state: State) -> Text:
    symbol, style = _LOOKS[state]
    return Text(f"{symbol} {state}", style)


def counts_text(counts: Mapping[State, int]) -> Text:
    return Text(", ").join(Text(f"{count:,} {state}", _LOOKS[state][1]) for state, count in counts.items())


def progress_bar(counts: Mapping[State, int], width: int) -> Text:
    """Ended jobs first, then those nearest to their end. Any state that has a job gets at least one cell."""
    ended = [state for state in counts if state in ENDED]
    order = ended + [state for state in reversed(State) if state in counts and state not in ENDED]
    total = sum(counts.values()) or 1
    cells = {state: max(1, width * counts[state] // total) for state in order}
    if cells:
        cells[max(cells, key=lambda state: cells[state])] += width - sum(cells.values())
    return Text.assemble(*(("━" * n if state in ENDED else "╍" * n, _LOOKS[state][1]) for state, n in cells.items()))


def columns(header: Sequence[str] | None, rows: Iterable[Sequence[Cell]], widest: int = 60) -> list[Text]:
    """Aligned lines. Unlike a rich Table they cut nothing off, and stay quick at 100,000 rows."""
    table = [[Text(title, "bold") for title in header]] if header else []
    table += [[cell if isinstance(cell, Text) else plain(cell) for cell in row] for row in rows]
    widths = [min(widest, max(cell.cell_len for cell in column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        line = Text(overflow="ignore")
        for cell, width in zip(row, widths, strict=True):
            line.append_text(cell).append(" " * (max(0, width - cell.cell_len) + 2))
        line.rstrip()
        lines.append(line)
    return lines


def labelled(label: str, sentences: str) -> Iterator[Text]:
    """Sentences after a label. On a terminal they wrap under themselves, so that the labels stand out."""
    console, text = new_console(), plain(sentences)
    for line in text.wrap(console, max(20, console.width - len(label))) if console.is_terminal else [text]:
        line.rstrip()
        yield Text.assemble((label, "bold"), line)
        label = " " * len(label)


def show(lines: Iterable[Text], console: Console | None = None) -> None:
    """On a terminal, sentences wrap between words. Rows of `columns` stay whole."""
    console = console or new_console()
    for line in lines:
        if console.is_terminal:
            console.print(line, soft_wrap=line.overflow == "ignore")
        else:
            print(line.plain, file=console.file)
    console.file.flush()


def local_time(time: datetime | None, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    """A time in this machine's zone, and that zone's name."""
    return time.astimezone().strftime(f"{form} %Z") if time else ""


def took(started_at: datetime | None, ended_at: datetime | None) -> str:
    """How long something took or, if it has not ended, has taken so far."""
    if not started_at:
        return ""
    return format_duration(max(0, ((ended_at or datetime.now(UTC)) - started_at).total_seconds() * 1000))
