"""The web page of a local cluster. The cluster never depends on it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobnet.errors import InputError
from jobnet.log import log
from jobnet_manager.processes import Service, python_service, stop_together
from jobnet_manager.ui.web import listening
from jobnet_manager.ui.web.tokens import Tokens


class WebPage:
    def __init__(self, listen: str, data: Path | None = None) -> None:
        """Make the page before the other services start, so that none of them inherits the tokens.

        A cluster that has a folder for its `data` keeps a generated token there.
        """
        self._data = data
        self._host, self._port = listening.parse_address(listen)
        self._tokens = Tokens.take_from_environment()

    @contextmanager
    def serving(self, broker: str) -> Iterator[tuple[Service, str]]:
        """Gives the service, and the words that announce it. The socket is ours, so a restart keeps the address."""
        tokens = self._tokens.kept_in(self._data / "web.token") if self._data else self._tokens
        with self._listen() as listener:
            service = python_service(
                "web page", "jobnet_manager", ["web", f"--inherited-socket={listener.fileno()}"], broker
            )
            service.env |= tokens.environment
            service.inherits = (listener.fileno(),)
            try:
                service.start()
                yield service, listening.announcement(listener, tokens)
            finally:
                stop_together([service])

    def _listen(self) -> socket.socket:
        for host, port in ((self._host, self._port), (self._host, 0)):
            try:
                return listening.listen(host, port)
            except InputError as error:
                log.info("%s Using a free port instead.", str(error).removesuffix(" Pass another --listen."))
        return listening.listen("127.0.0.1", 0)
