"""The cluster's own health."""

from collections.abc import Iterator

from rich.text import Text

from jobnet.client import Health
from jobnet.text import counted
from jobnet_manager.ui.health import facts
from jobnet_manager.ui.terminal.screen import labelled


def health_lines(health: Health) -> Iterator[Text]:
    if health.ok:
        yield Text("✓ Nothing needs a person.", "bold green")
    else:
        yield Text(f"✗ {counted(len(health.problems), 'problem')}:", "bold red")
    for problem in health.problems:
        yield from labelled("  - ", problem.message)
    yield Text()
    for title, words in facts(health).items():
        yield from labelled(title.ljust(10), words)
