"""Arguments that several commands take, and the forms in which commands answer."""

import datetime
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from jobnet.client import Client, arguments
from jobnet.command_line import warn
from jobnet.errors import BrokerAway, InputError, JobnetError
from jobnet.model.states import State
from jobnet.text import printable
from jobnet_manager.ui.assignments import variables as variables
from jobnet_manager.ui.health import alerts

_MOST_PATHS = 2000


def _recent_runs(context: typer.Context, incomplete: str) -> Iterator[tuple[str, str]]:
    """Ids and names and, once a name and its @ are typed, that name's dates."""
    with suppress(JobnetError):
        client = Client(context.params.get("broker"))
        runs = client.runs(limit=50)
        found = {run.id: f"{run.name} {run.state}" for run in runs} | dict.fromkeys(_names(context, ""), "newest run")
        if name := incomplete.rpartition("@")[0]:
            found |= {f"{name}@{run.date}": run.state for run in client.runs(name=name, limit=50)[::-1]}
        yield from ((text, printable(about)) for text, about in found.items() if text.startswith(incomplete))


def _names(context: typer.Context, incomplete: str) -> Iterator[str]:
    with suppress(JobnetError):
        client = Client(context.params.get("broker"))
        names = {run.name for run in client.runs(limit=50)}.union(client.operations.schedules.names())
        yield from sorted(name for name in names if name.startswith(incomplete))


def _hosts(context: typer.Context, incomplete: str) -> Iterator[str]:
    with suppress(JobnetError):
        yield from (own.host for own in Client(context.params.get("broker")).hosts() if own.host.startswith(incomplete))


def _paths(context: typer.Context, incomplete: str) -> Iterator[str]:
    with suppress(JobnetError):
        root = Client(context.params.get("broker")).snapshot(context.params.get("run") or "").root
        yield from (node.path for node in islice(root.walk(), 1, _MOST_PATHS) if node.path.startswith(incomplete))


File = Annotated[Path, typer.Argument(metavar="FILE", help="A jobnet, in YAML or JSON.")]
_RUN_HELP = "A run's id, NAME for the newest run of that name, or NAME@DATE."
Run = Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP, autocompletion=_recent_runs)]
Runs = Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help=_RUN_HELP, autocompletion=_recent_runs)]
OnlyName = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Only of this jobnet.", autocompletion=_names)
]
OnlyHost = Annotated[
    str | None, typer.Option("--host", metavar="HOST", help="Only on this host.", autocompletion=_hosts)
]
OnlyStates = Annotated[
    list[State] | None, typer.Option("--state", metavar="STATE", help="Only in this state. May be repeated.")
]
UnitPath = Annotated[
    str, typer.Argument(metavar="PATH", help="A unit of the run, such as load/shard[3].", autocompletion=_paths)
]
OptionalPath = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A unit of the run. Default: the whole run.", show_default=False, autocompletion=_paths
    ),
]
Paths = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PATH]...", help="These units, and all after them.", autocompletion=_paths),
]
Host = Annotated[str, typer.Argument(metavar="HOST", help="A host's name.", autocompletion=_hosts)]
Cluster = Annotated[
    Path | None, typer.Option("--cluster", metavar="FILE", help="A cluster file: hosts and their limits.")
]
ItemCounts = Annotated[
    list[str] | None,
    typer.Option("--items", metavar="NAME=N", help="Assume N items in this output's list. May be repeated."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value, and nothing else, to standard output.")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow the run to its end, and exit 1 unless it ends well.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Override one of the file's `vars`.")
]
Date = Annotated[str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="The business date. Default: today.")]


def business_date(text: str | None) -> datetime.date | None:
    return arguments.business_date(text, "--date")


def duration_ms(option: str, text: str, may_be_zero: bool = False) -> int:
    ms = arguments.duration_ms(text, option)
    if not ms and not may_be_zero:
        raise InputError(f"{option} must be longer than 0s.")
    return ms


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def print_outcome(words: str, value: object, json: bool) -> None:
    if json:
        return print_json(value)
    print(printable(words))


def print_run_id(run: str, json: bool, wait: bool) -> None:
    """With `--json --wait`, the run's status at its end is the one value that is printed."""
    if not json:
        print(run, flush=True)
    elif not wait:
        print_json({"id": run})


def warn_of_problems(client: Client, run: str | None = None) -> None:
    with suppress(BrokerAway):  # The command's own work is done, so it has not failed.
        for problem in alerts(client.health(), run):
            warn(problem.message)
