"""Commands for hosts."""

import time
from typing import Annotated

import typer

from jobnet.client import Client, HostStatus
from jobnet.client.waiting import patiently
from jobnet.command_line import BrokerOption, tell, warn
from jobnet.errors import InputError
from jobnet.text import counted
from jobnet_manager.ui.cli.options import Host, Json, print_json, print_outcome

commands = typer.Typer()


@commands.command()
def hosts(
    only_groups: Annotated[bool, typer.Option("--groups", help="Show the host groups alone.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Show hosts and classes against their limits, and host groups."""
    client = Client(broker)
    if json:
        return print_json(client.groups() if only_groups else client.hosts())
    from jobnet_manager.ui.terminal.hosts import group_lines
    from jobnet_manager.ui.terminal.screen import plain, show

    if not client.manager():
        warn("No manager is up.")
    groups = group_lines(client.groups())
    if only_groups:
        return show(groups or [plain("No groups. Define them under `groups` in the manager's file.")])
    _show(client.hosts())
    if groups:
        show([plain(""), *groups])


@commands.command()
def limit(
    host: Host,
    class_name: Annotated[str | None, typer.Option("--class", help="Change this class's limits.")] = None,
    max_running: Annotated[int | None, typer.Option(help="0 pauses it. Lowering it kills nothing.")] = None,
    max_waiting: Annotated[int | None, typer.Option(help="0 means run now or fail.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the agent's file.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Change a host's or a class's limits at once.

    The change outlives restarts, until --reset or until that limit changes in the agent's file.
    """
    if class_name == "":  # As from an unset shell variable, which must not change the whole host.
        raise InputError("--class is empty. Name a class, or leave it out for the host's own limits.")
    _answer(Client(broker).limit(host, class_name, max_running=max_running, max_waiting=max_waiting, reset=reset), json)


@commands.command()
def drain(
    host: Host,
    wait: Annotated[bool, typer.Option("--wait", help="Return once no job runs there.")] = False,
    json: Json = False,
    broker: BrokerOption = None,
) -> None:
    """Stop a host from starting jobs, for maintenance.

    Its unstarted jobs are not given up on, however long it is away.
    """
    client = Client(broker)
    status, told = client.drain(host), 0
    while wait and status.running:
        if status.running != told:
            tell(f"Waiting for {counted(told := status.running, 'job')} on {status.host}.")
        time.sleep(0.2)
        status = patiently(lambda: client.host(host))
    _answer(status, json)


@commands.command()
def undrain(host: Host, json: Json = False, broker: BrokerOption = None) -> None:
    """Let a drained host start jobs again."""
    _answer(Client(broker).undrain(host), json)


@commands.command()
def retire(host: Host, json: Json = False, broker: BrokerOption = None) -> None:
    """Forget an offline host that is gone for good.

    Its login stops working, and its unstarted jobs fail to start. Its lost jobs no longer hold up other runs.
    A job that is still pending is sent to it later, and waits out --host-timeout, as for any unknown host.
    """
    done = Client(broker).retire(host)
    print_outcome(done, {"message": done}, json)


def _answer(status: HostStatus, json: bool) -> None:
    if json:
        return print_json(status)
    _show([status])


def _show(statuses: list[HostStatus]) -> None:
    from jobnet_manager.ui.terminal.hosts import host_lines, trouble_lines
    from jobnet_manager.ui.terminal.screen import plain, show

    if not statuses:
        return show([plain("No hosts. Start one with jobnet-agent.")])
    show([*host_lines(statuses), *trouble_lines(statuses)])
