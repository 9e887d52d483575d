"""A plan as lines for a terminal. The answer comes last, where a long table cannot scroll it away."""

from collections.abc import Iterator

from rich.text import Text

from jobnet.model.states import State
from jobnet_manager.tools.planning import DatePlan
from jobnet_manager.ui.plan_report import wording
from jobnet_manager.ui.terminal.screen import Cell, columns, plain, state_text

_STYLES = {"good": "green", "bad": "red", "plain": ""}
_STATES = {state.value: state for state in State}
_WIDEST_NAME = 24


def report_lines(plan: DatePlan) -> Iterator[Text]:
    yield plain(wording.title(plan), "bold")
    if rows := [_cells(wording.line(plan, runs)) for runs in wording.by_line(plan)]:
        yield Text()
        yield from columns(["NAME", "STATE", "STARTS", "ENDS", ""], rows, _WIDEST_NAME)
    told = [plain(text, _STYLES[tone]) for text, tone in wording.remarks(plan)]
    told += (plain(text, "dim") for text in wording.assumptions(plan))
    if told:
        yield from (Text(), *told)
    answer = wording.headline(plan)
    yield from (Text(), plain(answer.text, f"bold {_STYLES[answer.tone]}"))


def _cells(line: wording.Line) -> list[Cell]:
    style = "red" if line.is_bad else ""
    state = state_text(_STATES[line.state]) if line.state in _STATES else plain(f"  {line.state}", style)
    return [line.name, state, line.starts, line.ends, plain(line.flags, style or "yellow")]
