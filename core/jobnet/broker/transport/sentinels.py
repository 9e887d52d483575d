"""Which node is the primary, by the word of a majority of the sentinels, and for how long that word holds.

No one server can be believed. A primary that was cut off calls itself the primary for many seconds after it has been
replaced, and the sentinel beside it agrees. It may even find a replica to confirm its writes, if it comes back in
the middle of the failover. So a confirmation counts only if the sentinels' word covers the moment at which it came.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jobnet.broker.transport.address import Address, Endpoint
from jobnet.broker.transport.outage import NoMajority
from jobnet.broker.transport.panel import PANEL_TIMEOUT_S, Answers, Panel, Server, majority_of, replies_in
from jobnet.errors import BrokerAway, BrokerError, BrokerUnfit
from jobnet.text import printable

_LONGEST_TRUST_S = 2
"""A switchover that an operator orders needs no silence first, and is noticed within this time."""
_GRACE_S = 0.2


class Opinion(NamedTuple):
    """What one sentinel says of the primary."""

    primary: Endpoint
    epoch: int
    """Each failover raises it."""
    is_failing_over: bool
    is_down: bool
    is_agreed_down: bool
    """Enough others say so too, and one of them may have begun a failover."""
    patience_s: float
    """How much longer the primary must be silent before this sentinel would call it down."""
    quorum: int
    other_sentinels: int

    @classmethod
    def parse(cls, reply: Sequence[bytes]) -> "Opinion":
        """From the reply to SENTINEL MASTER."""
        said = _fields(reply)
        flags = said["flags"].split(",")
        return cls(
            Endpoint(said["ip"], int(said["port"])),
            int(said["config-epoch"]),
            "failover_in_progress" in flags,
            "s_down" in flags,
            "o_down" in flags,
            (int(said["down-after-milliseconds"]) - int(said["last-ok-ping-reply"])) / 1000,
            int(said["quorum"]),
            int(said["num-other-sentinels"]),
        )


class Sentinels:
    """The sentinels of one address, and the nodes that they watch. It is safe to share between threads."""

    def __init__(self, address: Address, connect: Callable[[Address], Server]) -> None:
        self._address = address
        self._panel, self.node_panel = Panel(address.of_sentinel, connect), Panel(address.of_node, connect)
        self._word: tuple[Endpoint, float] | None = None
        """The primary, and until when on the monotonic clock it is trusted without asking."""
        self._calm_until = 0.0
        """Until when no sentinel can have begun a failover by itself."""
        self._one_at_a_time = threading.Lock()

    def primary(self) -> Endpoint:
        """The node that is the primary at this moment. Most calls ask nobody."""
        if primary := self._trusted():
            return primary
        with self._one_at_a_time:
            return self._trusted() or self._discover()

    def doubt(self) -> None:
        """Have the next call of `primary` ask."""
        self._word = None

    def opinions(self, grace_s: float = 1) -> dict[Endpoint, Opinion]:
        """Of those that answer, who are a majority."""
        answers = self._ask("MASTER", grace_s)
        return {sentinel: Opinion.parse(reply) for sentinel, [reply] in replies_in(answers).items()}

    def nodes(self) -> list[Endpoint]:
        """The primary, and then every replica that a sentinel knows of, up or not."""
        primary, lists = self.primary(), replies_in(self._ask("REPLICAS", _GRACE_S)).values()
        replicas = (_fields(replica) for [own] in lists for replica in own)
        return [primary, *sorted({Endpoint(said["ip"], int(said["port"])) for said in replicas} - {primary})]

    def close(self) -> None:
        self._panel.close()
        self.node_panel.close()

    def _trusted(self) -> Endpoint | None:
        word = self._word
        return word[0] if word and time.monotonic() < word[1] else None

    def _discover(self) -> Endpoint:
        # At first only the sentinel that leads a failover knows of it, so if one can have begun, each is awaited.
        asked_at = time.monotonic()
        opinions = self.opinions(_GRACE_S if asked_at < self._calm_until else PANEL_TIMEOUT_S).values()
        primary, majority = (
            max(opinions, key=lambda opinion: opinion.epoch).primary,
            majority_of(self._address.sentinels),
        )
        if any(opinion.is_failing_over for opinion in opinions):
            raise BrokerAway(f"{self._address.subject} is failing over: its sentinels are replacing the primary.")
        agreed = [opinion for opinion in opinions if opinion.primary == primary]
        if all(opinion.is_down for opinion in agreed) or any(opinion.is_agreed_down for opinion in agreed):
            raise BrokerAway(
                f"{self._address.subject} has no primary: {primary} is down, and no replica has taken its place yet."
            )
        # A failover needs a majority to call the primary down, and so one of any majority that does not yet.
        patience = sorted((opinion.patience_s for opinion in agreed), reverse=True)
        self._calm_until = asked_at + (patience[majority - 1] if len(agreed) >= majority else 0)
        self._word = primary, min(self._calm_until, asked_at + _LONGEST_TRUST_S)
        return primary

    def _ask(self, question: str, grace_s: float) -> Answers:
        sentinels = self._address.sentinels
        answers = self._panel.ask(sentinels, [("SENTINEL", question, self._address.name)], grace_s)
        errors = {sentinel: error for sentinel, error in answers.items() if isinstance(error, BrokerError)}
        if len(sentinels) - len(errors) >= majority_of(sentinels):
            return answers
        refusals = [error for error in errors.values() if isinstance(error, BrokerUnfit)]
        if len(sentinels) - len(refusals) < majority_of(sentinels):
            raise refusals[0]
        raise NoMajority(
            f"{self._address.subject} has lost its majority: only {len(sentinels) - len(errors)} of its "
            f"{len(sentinels)} sentinels can be reached from here, so nothing is read, stored or started. "
            f"Bring back {' or '.join(map(str, errors))}. {next(iter(errors.values()))}"
        )


def _fields(flat: Sequence[bytes]) -> dict[str, str]:
    words = [printable(word.decode(errors="replace")) for word in flat]
    return dict(zip(words[::2], words[1::2], strict=True))
