"""What an agent has in place of a keeper while it cannot use its state folder."""

import socket

import msgspec

from jobnet_agent.link.connection import Link
from jobnet_agent.link.messages import FromKeeper, ToKeeper
from jobnet_agent.rules.keeper_view import KeeperView


class NoKeeper:
    """It never becomes ready, so the agent serves its host's name and queues, and starts nothing."""

    def __init__(self) -> None:
        self.link: Link[FromKeeper, ToKeeper] = Link(socket.socket(socket.AF_UNIX), msgspec.json.Decoder(FromKeeper))
        self.link.close()
        self.view = KeeperView(lambda messages: None)
