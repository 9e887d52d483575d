"""`jobnet credentials`."""

import typer

from jobnet.client import Client
from jobnet.command_line import BrokerOption, tell
from jobnet_manager.ui.cli.options import Host, Json, print_outcome

commands = typer.Typer()


@commands.command()
def credentials(host: Host, json: Json = False, broker: BrokerOption = None) -> None:
    """Create or renew a host's own broker login, and print its URL.

    The login reaches only that host's keys. Put the URL in a file on the host, and name the file in its agent's
    JOBNET_BROKER_FILE. Renewing ends the old password at once, so restart the agent with the new one.
    Under Sentinel, every node and sentinel must be up, as each keeps the login.
    """
    login = Client(broker).operations.hosts.issue_login(host)
    if login.renewed:
        tell(f"Renewed the login of {login.host}. Its old password no longer works: restart its agent with this URL.")
    else:
        tell(f"Created a login for {login.host}. Its URL cannot be shown again.")
    print_outcome(login.url, login._asdict(), json)
