"""Commands that start services."""

import os
import shlex
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from jobnet.broker.transport.address import BROKER_FOLDER, Address, default_data_dir, find_url, socket_url
from jobnet.broker.transport.connection import Broker
from jobnet.client import RunStatus
from jobnet.client.remote.logins import SERVER_VARIABLE, login_file
from jobnet.command_line import (
    BrokerOption,
    host_or_this_machine,
    log_to_stderr,
    require_every_package,
    stop_by_interrupt,
    tell,
)
from jobnet.errors import InputError
from jobnet.model.plan import Plan
from jobnet.programs import INTERRUPTED
from jobnet.text import listed
from jobnet_manager.tools import local
from jobnet_manager.ui.cli.options import Json, duration_ms
from jobnet_manager.ui.cli.running import read_plan, show_to_end
from jobnet_manager.ui.cli.web import DEFAULT_ADDRESS, Listen

commands = typer.Typer()
_DEMO = Path(local.__file__).with_name("demo")


@commands.command()
def demo(
    web: Annotated[bool, typer.Option("--web", help="Serve the web page too, and stay up until Ctrl-C.")] = False,
    listen: Listen = DEFAULT_ADDRESS,
    json: Json = False,
) -> None:
    """Watch jobs find their hosts and meet their limits.

    It runs on a throwaway cluster of three hosts, and needs nothing else installed.
    """
    from jobnet_manager.tools.local.throwaway import throwaway_cluster
    from jobnet_manager.ui.cli.web_page import WebPage

    plan, page = read_plan(_DEMO / "demo.yaml", None), WebPage(listen) if web else None
    try:
        with throwaway_cluster(_DEMO / "cluster.yaml") as (client, url, check), ExitStack() as stack:
            if page:
                _, announcement = stack.enter_context(page.serving(url))
                tell(f"{announcement}\n")
            tell(plan.root.description)
            _close_demo(plan, show_to_end(client, client.submit_plan(plan), json, check=check, lasts=False), json)
            if page:
                tell(f"\n{announcement}\nRaise the limit there and rerun. Ctrl-C ends the demo.")
                with suppress(KeyboardInterrupt):
                    while True:
                        time.sleep(1)
                        check()
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


def _close_demo(plan: Plan, status: RunStatus, json: bool) -> None:
    if not json:
        from jobnet_manager.ui.terminal.demo import resolution_lines
        from jobnet_manager.ui.terminal.screen import show

        show(resolution_lines(plan, status))
    tell(f"\nThat refusal is the limit at work. The demo's files are in {_DEMO}. Run your own with `jobnet try FILE`.")


@commands.command()
def up(
    cluster: Annotated[Path | None, typer.Argument(help="A cluster file. Default: one host, this machine.")] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where it keeps its state.", show_default="~/.local/share/jobnet")
    ] = None,
    web: Annotated[bool, typer.Option(help="Serve the web page, on a free port if --listen's is taken.")] = True,
    listen: Listen = DEFAULT_ADDRESS,
) -> None:
    """Run a persistent cluster on this machine, until stopped.

    It starts redis-server, a manager, an agent for each host and the web page. Running jobs outlive it, and
    the next `jobnet up` takes them over.
    """
    require_every_package()
    from jobnet_manager.tools.local.persistent import serve_cluster
    from jobnet_manager.ui.cli.web_page import WebPage

    def on_ready(url: str, hosts: list[str], about_the_page: str) -> None:
        print(f"Ready with {listed(hosts, 10)}. The broker is {url}", flush=True)
        is_overruled = os.environ.get(SERVER_VARIABLE) or os.path.lexists(login_file())
        if is_overruled or url != socket_url(default_data_dir() / BROKER_FOLDER):
            print(f"For other commands: export JOBNET_BROKER={shlex.quote(url)}", flush=True)
        if about_the_page:
            print(about_the_page, flush=True)

    log_to_stderr("up")
    data = data or default_data_dir()
    serve_cluster(cluster, data, WebPage(listen, data).serving if web else None, on_ready)


@commands.command()
def manager(
    host: Annotated[
        str | None, typer.Option(help="Where jobs with no host run. Default: as stored, or else this machine.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A file of resources, groups, channels and the archive.")] = None,
    cluster: Annotated[Path | None, typer.Option(help="In place of --config: a cluster file.")] = None,
    host_timeout: Annotated[str, typer.Option(metavar="DURATION", help="Give up on a host this silent.")] = "5m",
    keep: Annotated[str, typer.Option(metavar="DURATION", help="Keep ended runs and their output this long.")] = "35d",
    state_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the default archive is.", show_default="~/.local/state/jobnet-manager"),
    ] = None,
    allow_volatile_broker: Annotated[
        bool, typer.Option("--allow-volatile-broker", help="Accept a broker that may forget what it acknowledged.")
    ] = False,
    broker: BrokerOption = None,
    throwaway: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Decide which jobs are ready, and send them to their hosts.

    Of several managers one leads, and the others stand by.
    """
    require_every_package()
    import platformdirs

    from jobnet.files.cluster_file import ClusterFile
    from jobnet.files.manager_file import ManagerFile
    from jobnet.files.validation import load
    from jobnet_manager.service.manager import Manager
    from jobnet_manager.service.options import Options

    if config and cluster:
        raise InputError("Pass --config or --cluster, not both.")
    machine, hosts = host_or_this_machine(None), load(ClusterFile, cluster) if cluster else None
    options = Options(
        hosts or (load(ManagerFile, config) if config else ManagerFile()),
        machine,
        host_or_this_machine(host) if host is not None else hosts.local_host if hosts else None,
        duration_ms("--host-timeout", host_timeout),
        duration_ms("--keep", keep),
        allow_volatile_broker or throwaway,
        frozenset(hosts.hosts if hosts else [machine]) if throwaway else None,
        None if throwaway else (state_dir or platformdirs.user_state_path("jobnet-manager")).absolute(),
    )
    log_to_stderr("manager")
    stop_by_interrupt()
    Manager(Broker(Address.parse(find_url(broker))), options).run()
