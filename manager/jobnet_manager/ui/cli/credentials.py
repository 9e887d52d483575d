"""`jobnet credentials`."""

import typer

from jobnet.broker.stores.credentials import issue_login
from jobnet.broker.transport.address import Address, find_url
from jobnet.broker.transport.connection import Broker
from jobnet.command_line import BrokerOption, tell
from jobnet.errors import as_input_error
from jobnet.model.placement import host_name
from jobnet_manager.ui.cli.options import Host, Json, print_json

commands = typer.Typer()


@commands.command()
def credentials(host: Host, json: Json = False, broker: BrokerOption = None) -> None:
    """Create or renew a host's own broker login, and print its URL.

    The login reaches only that host's keys. Put the URL in a file on the host, and name the file in its agent's
    JOBNET_BROKER_FILE. Renewing ends the old password at once, so restart the agent with the new one.
    """
    with as_input_error():
        name = host_name(host)
    login = issue_login(Broker(Address.parse(find_url(broker))), name)
    if login.renewed:
        tell(f"Renewed the login of {name}. Its old password no longer works: restart its agent with this URL.")
    else:
        tell(f"Created a login for {name}. Its URL cannot be shown again.")
    if json:
        print_json(login._asdict())
    else:
        print(login.url)
