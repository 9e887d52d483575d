"""Telling a failover, which loses nothing that was confirmed, from a restore. Both change the replication id."""

import re

from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.panel import majority_of, replies_in


def vouch_for_failover(broker: Broker, old_id: str, seen_at_ms: int) -> bool:
    """Whether a majority of nodes vouch that the present `master_replid` followed `old_id` by one failover.

    `seen_at_ms` is a time, stored in the broker, at which `old_id` was its id. A node that was started from a backup
    shows the old id too, so only one that has been up since then can vouch. One Redis never does. The answer may turn
    to yes in the first moments after a failover, as the other replica joins the new primary.
    """
    if not broker.sentinels:
        return False
    nodes = broker.sentinels.nodes()
    answers = broker.sentinels.node_panel.ask(nodes, [("INFO", "server", "replication")])
    infos = {node: dict(re.findall(r"(\w+):(.*)\r", info.decode())) for node, [info] in replies_in(answers).items()}
    if not (primary := infos.get(nodes[0])):
        return False
    witnesses = [
        info
        for info in infos.values()
        if (info["master_replid"], info["master_replid2"]) == (primary["master_replid"], old_id)
        and _up_since_ms(info) <= seen_at_ms
    ]
    return len(witnesses) >= max(majority_of(nodes), majority_of(broker.address.sentinels))


def _up_since_ms(info: dict[str, str]) -> int:
    """Redis counts its uptime from the start of the second in which it started, so this is that second's end."""
    return (int(info["server_time_usec"]) // 1_000_000 - int(info["uptime_in_seconds"]) + 1) * 1000
