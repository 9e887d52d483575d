"""Operations that fetch what an attempt wrote. `JobOutput` builds reading and following on them."""

from collections.abc import Iterator

from jobnet.broker.stores.output import Piece, output_reader
from jobnet.client.arguments import count
from jobnet.client.operations.connection import Connection
from jobnet.model.messages import attempt_id


class OutputOperations:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def pieces(self, run: str, path: str, attempt: int, host: str, offset: int) -> Iterator[Piece]:
        """The output file on the host as it is now, from `offset`, which counts from the end if it is negative.

        Each piece is fetched when it is asked for. If the file has not grown there is an empty one, and if the host
        does not answer they end early. The subscription ends with them, so a slow reply is not taken for a later one.
        """
        count(abs(offset), "`offset`")
        if self._connection.caller.is_limited:
            self._connection.runs.get(run)  # The host would answer for any run.
        size = None
        with output_reader(self._connection.broker, host) as fetch:
            while piece := fetch(attempt_id(run, path, attempt), offset):
                yield piece
                size = piece.size if size is None else min(size, piece.size or 0)  # A job may write for ever.
                asked, offset = offset, max(offset, piece.offset) + len(piece.data)
                if offset == asked or offset >= (size or 0):
                    return

    def tail(self, run: str, path: str, attempt: int) -> bytes:
        """The end of an ended attempt's output. The broker keeps it while it has room, for when the host is away."""
        return self._connection.runs.tail(run, attempt_id(run, path, attempt))

    def tail_was_dropped(self, run: str, path: str, attempt: int) -> bool:
        """Whether the broker had a tail of the attempt, and has dropped it to make room."""
        return self._connection.runs.tail_was_dropped(run, attempt_id(run, path, attempt))
