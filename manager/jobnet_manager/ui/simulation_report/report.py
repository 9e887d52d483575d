"""A prediction as lines for a terminal, with the answer first."""

from collections.abc import Iterator

from rich.text import Text

from jobnet_manager.tools.simulation.findings import assumptions, findings, headline
from jobnet_manager.tools.simulation.prediction import Prediction
from jobnet_manager.ui.simulation_report import tables
from jobnet_manager.ui.terminal.screen import columns, plain

_STYLES = {"good": "green", "bad": "red", "plain": ""}


def report_lines(prediction: Prediction) -> Iterator[Text]:
    answer = headline(prediction.playback)
    yield plain(answer.text, f"bold {_STYLES[answer.tone]}")
    yield from (plain(text, _STYLES[tone]) for text, tone in findings(prediction))
    for table in tables.critical_path_table, tables.limits_table, tables.sweep_table:
        yield from _table_lines(table(prediction))
    yield Text()
    yield plain("Assumed", "bold")
    yield from (plain(f"  {text}", "dim") for text in assumptions(prediction))


def _table_lines(table: tables.Table) -> Iterator[Text]:
    if not table.rows:
        return
    yield Text()
    yield Text.assemble(plain(table.title, "bold"), plain(table.summary and f": {table.summary}"))
    yield from (Text("  ") + line for line in columns([title.upper() for title in table.header], table.rows))
    if table.left_out:
        yield plain(f"  {table.left_out}", "dim")
