"""`jajs_config`, `jbssetcnf`, `ajsqlstart`, `ajsqlstop` and `ajsqlstatus`."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from jobnet.broker.stores.hosts import HostStatus, HostStore
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import BrokerOption, new_app, run_app, tell
from jobnet.errors import BrokerError, InputError, as_input_error
from jobnet.model.admission import Load
from jobnet.text import listed, printable, suggestion
from jobnet_agent.jp1 import config_folder, settings
from jobnet_agent.jp1.daemons import Daemon, start_all

HostOption = Annotated[str | None, typer.Option("-h", metavar="HOST", help="A logical host, or JP1_DEFAULT.")]


def _program(command: Callable[..., None]) -> Callable[[], None]:
    """A command of its own, in which `-h` names a host, as in JP1."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"Cannot use {error.filename or 'this machine'}: {error.strerror}.") from None

    app = new_app(completion=False)
    app.command(context_settings={"help_option_names": ["--help"]})(guarded)
    return lambda: run_app(app, command.__name__)


@_program
def jajs_config(
    key: Annotated[str, typer.Option("-k", metavar="KEY", help=r"[JP1_DEFAULT\JP1QLAGENT\AJSQL_CLASS\class1]")],
    values: Annotated[list[str], typer.Argument(metavar='"NAME"=dword:HEX...', help="The limits to set.")],
) -> None:
    """Set the limits of a class or of a host. They apply at the next ajsqlstart."""
    _apply([settings.from_arguments(key, values)])


@_program
def jbssetcnf(
    file: Annotated[Path, typer.Argument(metavar="FILE", help='[key] lines, each over its "NAME"=dword:HEX lines.')],
) -> None:
    """Set limits from a file. They apply at the next ajsqlstart."""
    _apply(settings.from_file(file))


@_program
def ajsqlstart(host: HostOption = None, broker: BrokerOption = None) -> None:
    """Start an agent for this machine and for each logical host, and return when they are online."""
    url = find_url(broker)
    hosts = HostStore(Broker(Address.parse(url)))
    with config_folder.locked():
        daemons = _chosen(host)
        hosts.describe(daemons[0].host)  # Without a broker, nothing is started.
        stopped = [daemon for daemon in daemons if daemon.pid() is None]
        start_all(stopped, url)
        for daemon in daemons:
            daemon.await_online(hosts)
            if daemon in stopped:
                print(printable(f"Started the agent for {daemon.host}. Its log is {daemon.log}."))
            else:
                print(f"The agent for {daemon.host} was already running. For changes to apply, run ajsqlstop first.")


@_program
def ajsqlstop(host: HostOption = None) -> None:
    """Stop the agents of this machine and of each logical host. Running jobs go on, and waiting ones stay."""
    for daemon in _chosen(host):
        print(f"Stopped the agent for {daemon.host}." if daemon.stop() else f"No agent for {daemon.host} is running.")


@_program
def ajsqlstatus(host: HostOption = None, broker: BrokerOption = None) -> None:
    """Show whether the agent of this machine, or of a logical host, is serving, and with which limits."""
    [daemon] = _chosen(host or settings.PHYSICAL_HOST)
    status, pid = None, daemon.pid()
    try:
        status = HostStore(Broker(Address.parse(find_url(broker)))).describe(daemon.host)
    except BrokerError as error:
        if pid:
            tell(str(error))
    # Monitoring looks for " active", which no other word here may contain.
    state = "active" if daemon.serves(status) else "offline" if pid else "stopped"
    rows = [("Host name", daemon.host), ("Queueless agent service", state)]
    if status and state == "active":
        rows += _limits(status)
    elif status and status.online:
        rows.append(("Last served by", status.agent or "another agent"))
    print("\n".join(printable(f"{label:<24}: {text}") for label, text in rows))


def _limits(status: HostStatus) -> list[tuple[str, str]]:
    def counts(load: Load) -> str:
        return f"{load.running} of {load.max_running} running, {load.waiting} of {load.max_waiting} waiting"

    rows = [("All jobs", counts(status.own_load))]
    rows += [(f"Class {name}", counts(load)) for name, load in status.classes.items()]
    return rows + ([("Changed by jobnet limit", listed(status.overridden, 20))] if status.overridden else [])


def _apply(sections: Sequence[settings.Section]) -> None:
    config_folder.apply(sections)
    for section in sections:
        print(section.key)
        for name, value in section.values.items():
            print(f"  {name} = {value}  (dword:{value:08X})")
    for host in dict.fromkeys(section.host for section in sections):
        print(printable(f"Saved in {config_folder.file_of(host)}, for the next start of {host}'s agent."))


def _chosen(name: str | None) -> list[Daemon]:
    known = config_folder.hosts()
    with as_input_error():
        hosts = [settings.host_of(host) for host in (known if name is None else [name])]
    if name is not None and hosts[0] not in known and Daemon(hosts[0]).pid() is None:
        fix = suggestion(hosts[0], known) or " Give it a class or a limit with jajs_config."
        raise InputError(f"{config_folder.folder()} has no logical host {hosts[0]}.{fix}")
    return [Daemon(host) for host in hosts]
