"""The copier: a process that carries on the output of jobs that have ended and left processes in the background.

Those may outlive any keeper, and must neither block on a full pipe nor write without bound. Each message on its
standard input brings one pipe. It ends once it has had no pipe for a while.
"""

import select
import socket
import sys
from pathlib import Path

from msgspec.json import decode

from jobnet_agent.keeper.relay import Relay
from jobnet_agent.state.folder import StateFolder

_IDLE_S = 5
_MOST_MESSAGE_BYTES = 256 * 1024


def copy(keeper: socket.socket, relay: Relay) -> None:
    sources: list[Relay | socket.socket] = [relay, keeper]
    while (has_pipes := relay.release_closed()) or keeper in sources:
        ready, _, _ = select.select(sources, [], [], None if has_pipes else _IDLE_S)
        if not ready:
            # What was sent before this still arrives, and the keeper's next send fails.
            keeper.shutdown(socket.SHUT_RD)
        if keeper in ready:
            message, pipes, _, _ = socket.recv_fds(keeper, _MOST_MESSAGE_BYTES, 1)
            if not message:
                sources.remove(keeper)
            for pipe in pipes:
                attempt, relay.max_output = decode(message)
                relay.adopt(attempt, pipe)
        relay.pump()


if __name__ == "__main__":
    copy(socket.socket(fileno=0), Relay(StateFolder(Path(sys.argv[1]))))
