"""Whether a broker under Sentinel could lose one more machine, and go on."""

from collections.abc import Iterator

from jobnet.broker.transport.address import Address, Endpoint
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.panel import replies_in
from jobnet.broker.transport.sentinels import Opinion, Sentinels
from jobnet.errors import BrokerError
from jobnet.model.health import Failover, Problem
from jobnet.text import listed

_AT_RISK = "Until then, losing one more machine may stop the cluster."


def read_failover(broker: Broker) -> tuple[Failover | None, list[Problem]]:
    """How it stands, and what is wrong with it. One Redis has neither."""
    if not (sentinels := broker.sentinels):
        return None, []
    address, opinions = broker.address, sentinels.opinions()
    failover = Failover(str(sentinels.primary()), {str(each): each in opinions for each in address.sentinels})
    return failover, [*_of_sentinels(address, opinions), *_of_nodes(address, sentinels)]


def _of_sentinels(address: Address, opinions: dict[Endpoint, Opinion]) -> Iterator[Problem]:
    others = len(address.sentinels) - 1
    for sentinel in address.sentinels:
        subject, opinion = address.of_sentinel(sentinel).subject, opinions.get(sentinel)
        if not opinion:
            message = f"{subject} does not answer, or refuses this URL's login or name. Bring it back."
            yield Problem(f"sentinel_away:{sentinel}", f"{message} {_AT_RISK}")
        elif opinion.is_down or opinion.other_sentinels < others:
            cause = "cannot reach the primary" if opinion.is_down else "has not found all the other sentinels"
            message = f"{subject} {cause}. Check its log, its `auth-pass` and its network."
            yield Problem(f"sentinel_blind:{sentinel}", f"{message} {_AT_RISK}")
        elif opinion.quorum > others:
            message = f"{subject} has a quorum of {opinion.quorum}, which the loss of a machine puts out of reach."
            yield Problem(
                f"sentinel_quorum:{sentinel}", f"{message} Run `SENTINEL SET {address.name} quorum {others}`."
            )


def _of_nodes(address: Address, sentinels: Sentinels) -> Iterator[Problem]:
    nodes = sentinels.nodes()
    if len(nodes) < len(address.sentinels):
        message = f"The sentinels know only {len(nodes)} of the broker's {len(address.sentinels)} nodes."
        yield Problem("nodes_missing", f"{message} Start the others as replicas of {nodes[0]}. {_AT_RISK}")
    answers = sentinels.node_panel.ask(nodes, [("ROLE",), ("ACL", "USERS")])
    for node, answer in answers.items():
        if isinstance(answer, BrokerError):
            yield Problem(f"node_away:{node}", f"{str(answer).rstrip('.')}. Bring it back. {_AT_RISK}")
        elif node != nodes[0] and answer[0][3:4] != [b"connected"]:
            message = f"{address.of_node(node).subject} does not follow the primary, {nodes[0]}."
            yield Problem(f"node_astray:{node}", f"{message} If that lasts, check its log and its `masterauth`.")
    yield from _of_logins({node: set(users) for node, (_, users) in replies_in(answers).items()})


def _of_logins(users: dict[Endpoint, set[bytes]]) -> Iterator[Problem]:
    """Users are not replicated, so a node that was replaced may have none."""
    logins = {user for own in users.values() for user in own if user.startswith(b"jobnet")}
    for node, own in users.items():
        if lacking := sorted(user.decode(errors="replace") for user in logins - own):
            message = f"The node at {node} lacks the logins {listed(lacking, 5)}, so a failover would lock hosts out."
            yield Problem(f"node_logins:{node}", f"{message} Copy another node's `aclfile` to it, and restart it.")
