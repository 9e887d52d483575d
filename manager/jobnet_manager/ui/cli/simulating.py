"""`jobnet simulate`: its arguments become a `Scenario`, and the `Prediction` of that becomes a report."""

import gc
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, warn
from jobnet.errors import InputError, as_input_error
from jobnet.model.admission import MAX_LIMIT, HostLimits
from jobnet.model.placement import Placement
from jobnet.model.projects import DEFAULT_PROJECT
from jobnet.model.resolution import settable_names
from jobnet.model.times import parse_clock_time
from jobnet.text import listed, quoted, suggestion
from jobnet_manager.ui.cli import options
from jobnet_manager.ui.cli.html_option import check_page_path, write_page
from jobnet_manager.ui.cli.options import ItemCounts, Json, Set, duration_ms, print_json
from jobnet_manager.ui.cli.project_option import TriedProject

if TYPE_CHECKING:
    from jobnet.files.compiler import Jobnet
    from jobnet_manager.tools.simulation.prediction import Sweep

commands = typer.Typer()
_MOST_SWEPT = 256
_VALUES = re.compile(r" *([0-9]{1,9}) *(?:\.\. *([0-9]{1,9}) *)?")


@commands.command()
def simulate(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Jobnets. FILE@90m starts one later.")],
    cluster: Annotated[Path, typer.Option(metavar="FILE", help="A cluster file: hosts, limits and resources.")],
    from_run: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Take jobs' times from this run. May be repeated.")
    ] = None,
    default_estimate: Annotated[
        str | None, typer.Option(metavar="DURATION", help="The time of jobs that have no other.")
    ] = None,
    items: ItemCounts = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="HOST[!CLASS]=2..32", help="Try each of these values of max_running.")
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The business date. Default: the next tick's, or today.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="When the batch starts. Default: at its tick, or now.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as a web page.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 unless every run ends well and in time.")] = False,
    project: TriedProject = None,
    set_: Set = None,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Predict when a batch ends, and which limits are too tight.

    No command is run. A job takes its `estimate`, or the time that it took in an earlier run, and succeeds.
    """
    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.validation import load
    from jobnet_manager.tools.simulation.durations import read_earlier_lists, read_earlier_records
    from jobnet_manager.tools.simulation.findings import goes_well
    from jobnet_manager.tools.simulation.lists import parse_counts, require_lists
    from jobnet_manager.tools.simulation.prediction import predict
    from jobnet_manager.tools.simulation.scenario import Scenario, Submission
    from jobnet_manager.tools.simulation.start import choose_start
    from jobnet_manager.ui.simulation_report.as_json import as_json
    from jobnet_manager.ui.simulation_report.report import report_lines
    from jobnet_manager.ui.terminal.screen import show

    default = None
    if default_estimate is not None:
        default = duration_ms("--default-estimate", default_estimate, may_be_zero=True)
    config = load(ClusterFile, cluster)
    hosts = {name: host.limits() for name, host in config.hosts.items()}
    swept = None if sweep is None else _sweep(sweep, hosts)
    check_page_path(html)
    paths, starts = zip(*map(_file_and_start, files), strict=True)
    jobnets = _jobnets(paths, options.variables(set_))
    plans = [jobnet.plan for jobnet in jobnets]
    with as_input_error("--start "):
        minute = None if start is None else parse_clock_time(start)
    timed = list(zip(jobnets, starts, strict=True))
    chosen = choose_start(timed, options.business_date(date), minute, int(time.time() * 1000))
    require_lists(counts := parse_counts(items or ()), plans)
    runs = [Client(broker).snapshot(run) for run in from_run or ()]
    earlier = read_earlier_records(plans, runs), read_earlier_lists(plans, runs)
    submissions = list(map(Submission, plans, starts, *earlier))

    gc.disable()  # A large batch is millions of objects that stay until the command ends.
    context.call_on_close(gc.enable)
    allowance = config.allowance(project or DEFAULT_PROJECT, cluster)
    scenario = Scenario(
        submissions, hosts, config.local_host, config.resources, default, chosen, counts, config.groups, allowance
    )
    prediction = predict(scenario, swept)
    if html:  # First, because a reader such as `head` can end this command while it prints.
        from jobnet_manager.ui.simulation_report.page import render_page

        write_page(html, render_page(prediction))
    if json:
        print_json(as_json(prediction))
    else:
        show(report_lines(prediction))
    raise typer.Exit(1 if strict and not goes_well(prediction.playback) else 0)


def _file_and_start(argument: str) -> tuple[Path, int]:
    """An @ that no digit follows, or that is in the name of a file that exists, is part of the name."""
    timed = re.fullmatch(r"(.+)@([-+]?[0-9][^@/]*|)", argument)
    if not timed or os.path.lexists(argument):
        return Path(argument), 0
    return Path(timed[1]), duration_ms(f"The start of {timed[1]}", timed[2], may_be_zero=True)


def _jobnets(paths: tuple[Path, ...], values: Mapping[str, str]) -> "list[Jobnet]":
    """Among several files, `--set` reaches those that have the variable."""
    from jobnet.files.compiler import load_jobnet

    if values and len(paths) > 1:
        plans = (load_jobnet(path).plan for path in paths)
        declared = [settable_names(plan.root, plan.vars) for plan in plans]
        unknown = set(values).difference(*declared)
        own = [{name: values[name] for name in values if name in names or name in unknown} for names in declared]
    else:
        own = [dict(values)] * len(paths)
    jobnets = list(map(load_jobnet, paths, own))
    for warning in dict.fromkeys(warning for jobnet in jobnets for warning in jobnet.warnings):
        warn(warning)
    return jobnets


def _sweep(text: str, hosts: Mapping[str, HostLimits]) -> "Sweep":
    from jobnet_manager.tools.simulation.prediction import Sweep

    target, _, wanted = text.rpartition("=")
    parts = [found for part in wanted.split(",") if (found := _VALUES.fullmatch(part))]
    ranges = [range(int(found[1]), int(found[2] or found[1]) + 1) for found in parts]
    if not target or len(parts) <= wanted.count(",") or not all(ranges):
        raise InputError(f"--sweep takes the form 'agent1!db=2..32' or 'agent1=8,16,32', not {quoted(text)}.")
    if sum(map(len, ranges)) > _MOST_SWEPT or max(values[-1] for values in ranges) > MAX_LIMIT:
        raise InputError(
            f"--sweep tries at most {_MOST_SWEPT} values, none over {MAX_LIMIT:,}. List fewer, as in 8,64,512."
        )
    host, _, class_name = (part.strip() for part in target.partition("!"))
    placement = Placement(host.lower(), class_name)
    if placement.class_name not in hosts.get(placement.host, ()):
        known = [str(Placement(name, own)) for name, limits in hosts.items() for own in limits]
        fix = suggestion(str(placement), known) or f" It has {listed(known, 10)}."
        raise InputError(f"--sweep: the cluster has no host or class {quoted(str(placement))}.{fix}")
    return Sweep(placement, sorted({value for values in ranges for value in values}))
