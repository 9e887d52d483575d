"""Reading one attempt's output from its host."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from jobnet.broker.stores.output import Piece
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.client.operations import Operations
from jobnet.client.snapshot import Snapshot
from jobnet.errors import BrokerAway, InputError, JobnetError
from jobnet.log import log
from jobnet.model.messages import OUTPUT_LOST
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, State

_FOLLOW_S = 0.2


def left_out_line(count: int) -> str:
    """What stands in place of bytes that the host has not kept."""
    return f"\njobnet: {count:,} bytes are left out here.\n"


class JobOutput:
    """The output of one attempt of a job, by default its latest. The reader remembers how far it has come."""

    def __init__(self, operations: Operations, run: str, path: str, number: int | None) -> None:
        snapshot = Snapshot(operations.records, run)
        job = snapshot.locate_even_if_former(path)
        if job.kind != "job":
            raise InputError(f"{job.label} is not a job, and has no output of its own. Name a job in it.")
        self._operations, self._run, self._job = operations, snapshot.run.id, job
        current = self._current()
        if number is not None and not 1 <= number <= current.attempt:
            raise InputError(f"{job.path} has no attempt {number}. It has had {current.attempt}.")
        self._number = number or current.attempt
        self._asked_for_latest = number is None
        if current.host_group and number and number < current.attempt and self._record().attempt != number:
            raise InputError(f"Attempt {number} of {job.path} was handed back by its host, so it never started.")
        self._offset = self._left_out = 0
        self._host_is_away = False

    def piece(self, offset: int) -> Piece | None:
        """One piece, counted from the end if the offset is negative. None if its host does not answer."""
        host = self._record().host
        return next(self._pieces(host, offset), None) if host else Piece(0, b"", None)

    def has_ended(self) -> bool:
        """Whether the attempt will write no more. A lost one may."""
        return self._record().state in ENDED - {State.LOST}

    def stored_tail(self) -> bytes:
        return self._operations.output.tail(self._run, self._job.path, self._number)

    def tail_was_dropped(self) -> bool:
        return self._operations.output.tail_was_dropped(self._run, self._job.path, self._number)

    def download(self, offset: int, first: Piece) -> Iterator[bytes]:
        """From the offset to the size that its `first` piece gave, with a line in place of each gap.

        If that piece told of no gap, the bytes are exactly as many as it promised, or an error ends them.
        """
        self._offset, size, piece = offset, first.size or 0, first
        while self._offset < size:
            if piece.offset > self._offset and not first.left_out:
                raise JobnetError("The job has written so much meanwhile that part of its output is left out.")
            yield self._advance(replace(piece, data=piece.data[: max(0, size - piece.offset)]))
            if self._offset < size:
                following = self.piece(self._offset)
                if not following or following.offset + len(following.data) <= self._offset:
                    raise JobnetError("The job's host stopped answering.")
                piece = following

    def read(self) -> Iterator[bytes]:
        """All the output so far. With its host away, the stored tail and a warning."""
        record = self._record()
        if not self._number or not record.host or not self._job.step.command:
            self._say_there_is_none(record)
            return
        yield from self._rest(record.host, record)
        _, is_incomplete, cause = self.stored_tail().rpartition(OUTPUT_LOST)
        if is_incomplete:
            log.warning("This is not all of the output. %s", cause.decode(errors="replace").strip())
        elif self._left_out:
            log.warning(
                "This is not all of the output. %s bytes are left out, as it passed the `max_output` of %s or its disk "
                "was short of space.",
                f"{self._left_out:,}",
                record.host,
            )

    def follow(self) -> Iterator[bytes]:
        """The output as it grows, until the attempt ends, through any absence of the broker, server or host."""
        outage = Outage()
        while True:
            try:
                self._await_sending()
                outage.ended()
                while (record := self._record()).state in UNDER_WAY and record.host:
                    yield from self._what_is_new(record.host)
                    time.sleep(_FOLLOW_S)
                yield from self.read()
                return
            except BrokerAway as error:
                outage.began(error)
                time.sleep(RETRY_S)

    def _await_sending(self) -> None:
        """For a pending job, "the latest attempt" means the one to come, so wait until that is sent."""
        while self._asked_for_latest and not self._offset and (current := self._current()).state is State.PENDING:
            self._number = current.attempt + 1
            time.sleep(_FOLLOW_S)
        self._number = min(self._number, self._current().attempt)

    def _what_is_new(self, host: str) -> Iterator[bytes]:
        was_away, is_away = self._host_is_away, True
        for piece in self._pieces(host, self._offset):
            is_away = False
            yield self._advance(piece)
        if is_away and not was_away:
            log.warning("%s does not answer. Waiting for it.", host)
        self._host_is_away = is_away

    def _rest(self, host: str, record: UnitRecord) -> Iterator[bytes]:
        """What has not been read yet, up to the size that the file has now."""
        size, pieces = None, self._pieces(host, self._offset)
        while size is None or self._offset < size:
            piece = next(pieces, None)
            if piece is None or piece.size is None:
                yield from self._without_file(record, answered=piece is not None)
                return
            size = min(piece.size, size or piece.size)  # What a job goes on writing cannot keep this from ending.
            yield self._advance(piece)

    def _advance(self, piece: Piece) -> bytes:
        """Move past the piece. Returns its data, after a line that tells of any gap before it."""
        gap = max(0, piece.offset - self._offset)
        self._offset, self._left_out = self._offset + gap + len(piece.data), self._left_out + gap
        return left_out_line(gap).encode() + piece.data if gap else piece.data

    def _without_file(self, record: UnitRecord, answered: bool) -> Iterator[bytes]:
        if self._offset:
            raise JobnetError(f"{record.host} stopped answering after {self._offset:,} bytes. Try again.")
        if record.started_at is None or (answered and record.state in UNDER_WAY):
            self._say_there_is_none(record)
            return
        tail, cause = self.stored_tail(), "does not have the file" if answered else "is away"
        if tail:
            stored = f"this is only the stored tail, its last {len(tail):,} bytes"
        elif self.tail_was_dropped():
            stored = "there is nothing to show: the broker has dropped its tail to make room"
        elif answered:
            return  # It wrote nothing, so it has no file.
        else:
            stored = "no tail of it is stored"
        log.warning("%s %s, so %s.", record.host, cause, stored)
        yield tail

    def _say_there_is_none(self, record: UnitRecord) -> None:
        yet = "" if record.state in ENDED else " yet"
        log.warning("%s has no output%s: it is %s.", self._job.path, yet, record.state)

    def _pieces(self, host: str, offset: int) -> Iterator[Piece]:
        return self._operations.output.pieces(self._run, self._job.path, self._number, host, offset)

    def _current(self) -> UnitRecord:
        return self._operations.records.units(self._run, [self._job.index])[0]

    def _record(self) -> UnitRecord:
        """The attempt's record, which moves to the run's history once the job is tried again."""
        current = self._current()
        if not current.attempt or (current.attempt == self._number and current.sent_at is not None):
            return current
        past = self._operations.records.past_attempts(self._run, self._job.path)
        return next((record for record in past if record.attempt == self._number), current)
