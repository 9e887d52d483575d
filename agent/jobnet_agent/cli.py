"""The `jobnet-agent` command."""

from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import platformdirs
import typer

from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import BrokerOption, exit_on_error, host_or_this_machine, log_to_stderr, new_app, run_app
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.service.agent import Agent
from jobnet_agent.service.child_call import ChildCall
from jobnet_agent.service.config_process import read_config
from jobnet_agent.state.folder import StateFolder

_NAME = "jobnet-agent"


class _Settings(NamedTuple):
    host: str
    folder: StateFolder
    broker: str
    files: tuple[Path | None, Path | None]
    """From --config and --cluster."""
    config: HostConfig
    throwaway: bool


def agent(
    context: typer.Context,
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
    context.obj.append(
        _Settings(name, folder, find_url(broker), (config, cluster), read_config(name, config, cluster), throwaway)
    )


def _read_settings() -> _Settings:
    """Raises SystemExit once it has shown the help or an error."""
    found: list[_Settings] = []
    app = new_app()
    app.command(context_settings={**(app.info.context_settings or {}), "obj": found})(agent)
    try:
        run_app(app, _NAME)
    except SystemExit:  # That is also how typer ends a command that went well.
        if not found:
            raise
    return found[0]


def main() -> None:
    with exit_on_error(_NAME):
        settings = ChildCall(_read_settings).result()
        log_to_stderr(settings.host)
        reread = partial(read_config, settings.host, *settings.files)
        broker = Broker(Address.parse(settings.broker))
        Agent(broker, settings.host, settings.folder, settings.config, reread, settings.throwaway).run()
