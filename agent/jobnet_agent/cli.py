"""The `jobnet-agent` command."""

from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import BrokerOption, host_or_this_machine, log_to_stderr, new_app, run_app
from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile
from jobnet.files.validation import load
from jobnet.text import suggestion
from jobnet_agent.service.agent import Agent
from jobnet_agent.state.folder import StateFolder

app = new_app()


@app.command()
def agent(
    host: Annotated[
        str | None, typer.Option(help="The name that jobs are sent to.", show_default="this machine's")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A file of limits and classes. SIGHUP rereads it.")] = None,
    cluster: Annotated[
        Path | None, typer.Option(help="In place of --config: a cluster file that has this host.")
    ] = None,
    state_dir: Annotated[
        Path | None,
        typer.Option(
            help="Where the journal and jobs' output are kept. It must survive reboots.",
            show_default="~/.local/state/jobnet/HOST",
        ),
    ] = None,
    broker: BrokerOption = None,
    throwaway: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Admit and run the jobs of one host. Running jobs outlive the agent, and the next one takes them over."""
    name = host_or_this_machine(host)
    folder = StateFolder((state_dir or platformdirs.user_state_path("jobnet") / name).absolute())
    log_to_stderr(name)
    connection = Broker(Address.parse(find_url(broker)))
    Agent(connection, name, folder, lambda: _read_config(name, config, cluster), throwaway).run()


def _read_config(host: str, config: Path | None, cluster: Path | None) -> AgentFile:
    if not cluster:
        return load(AgentFile, config) if config else AgentFile()
    if config:
        raise InputError("Pass --config or --cluster, not both.")
    from jobnet.files.cluster_file import ClusterFileForAgent

    hosts = load(ClusterFileForAgent, cluster).hosts
    if host not in hosts:
        raise InputError(f"{cluster} has no host {host}.{suggestion(host, hosts) or ' Add it to `hosts`.'}")
    return hosts[host]


def main() -> None:
    run_app(app, "jobnet-agent")
