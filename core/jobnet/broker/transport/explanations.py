"""redis-py's errors as ours, which say what to do, and whether waiting may help."""

from redis import exceptions

from jobnet.broker.transport.address import Address
from jobnet.errors import BrokerAway, BrokerError, BrokerFull, BrokerUnfit
from jobnet.text import printable

_PASSING_TROUBLE = ("MISCONF", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "LOADING", "UNBLOCKED")
_DEMOTED = "WAIT cannot be used with replica"
_DENIED_IN_SCRIPT = ("The user executing the script", "ACL failure in script")
"""As Redis 7.0 words it, and as later ones and Valkey do."""
_OF_CLUSTER_MODE = (exceptions.ClusterDownError, exceptions.ClusterCrossSlotError, exceptions.AskError)


class Rejected(BrokerUnfit):
    """The broker answered a command with an error."""


def explain(error: exceptions.RedisError, address: Address, where: str) -> BrokerError:
    """`where` names the server, as the start of a sentence."""
    said = printable(str(error))
    shown = said.replace(password, "…") if (password := address.options.get("password")) else said
    if isinstance(error, exceptions.AuthenticationError):
        login = "sentinel_username and sentinel_password" if address.kind == "sentinel" else "user and password"
        return Rejected(f"{where} refused the login. Check the {login} in its URL.")
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM command not allowed" in said:
        return BrokerFull(f"{where} is full. Raise its maxmemory, or shorten the manager's --keep.")
    if isinstance(error, exceptions.NoPermissionError) or any(words in said for words in _DENIED_IN_SCRIPT):
        return Rejected(f"{where} does not allow this login to do that. A host's login serves only its own agent.")
    if isinstance(error, _OF_CLUSTER_MODE):
        return BrokerUnfit(f"{where} is in cluster mode, which splits its keys. Use one with `cluster-enabled no`.")
    if "CERTIFICATE_VERIFY_FAILED" in said:
        return BrokerUnfit(f"{where} is not trusted: {shown} Name its authority with ?ssl_ca_certs=FILE in the URL.")
    if isinstance(error, exceptions.ReadOnlyError) or said.startswith((*_PASSING_TROUBLE, _DEMOTED)):
        return BrokerAway(f"{where} cannot serve now: {shown}")
    if isinstance(error, exceptions.ResponseError):
        return Rejected(f"{where} refused a command: {shown}")
    if "No such file" in said:
        return BrokerAway(f"{where} is not there. Start it with `jobnet up`, or name another with --broker.")
    return BrokerAway(f"{where} does not answer: {shown}")
