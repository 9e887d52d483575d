"""Reading one attempt's output from its host."""

import logging
import time
from collections.abc import Iterator

from jobnet.broker.stores.output import Fetch, Piece, output_reader
from jobnet.broker.stores.runs import Runs
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.outage import RETRY_S, Outage
from jobnet.errors import BrokerAway, InputError, JobnetError
from jobnet.model.messages import OUTPUT_LOST, attempt_id
from jobnet.model.plan import Node
from jobnet.model.records import UnitRecord
from jobnet.model.states import ENDED, UNDER_WAY, State

log = logging.getLogger("jobnet")
_FOLLOW_S = 0.2


class JobOutput:
    def __init__(self, broker: Broker, run: str, job: Node, number: int | None) -> None:
        """Without a number, the latest attempt."""
        if job.kind != "job":
            raise InputError(f"{job.label} is not a job, and has no output of its own. Name a job in it.")
        self._broker, self._runs = broker, Runs(broker)
        self._run, self._job = run, job
        current = self._current()
        if number is not None and not 1 <= number <= current.attempt:
            raise InputError(f"{job.path} has no attempt {number}. It has had {current.attempt}.")
        self._number = number or current.attempt
        self._asked_for_latest = number is None
        self._offset = 0
        self._host_is_away = False

    def piece(self, offset: int) -> Piece | None:
        """One piece, counted from the end if the offset is negative. None if its host does not answer."""
        if not (host := self._record().host):
            return Piece(0, b"", None)
        with output_reader(self._broker, host) as fetch:
            return fetch(self._attempt, offset)

    def stored_tail(self) -> bytes:
        return self._runs.tail(self._run, self._attempt)

    def read(self) -> Iterator[bytes]:
        """All of it so far. With its host away, the stored tail and a warning."""
        record = self._record()
        if not self._number or not record.host or not self._job.step.command:
            self._say_there_is_none(record)
            return
        with output_reader(self._broker, record.host) as fetch:
            yield from self._rest(fetch, record)
        _, is_incomplete, cause = self.stored_tail().rpartition(OUTPUT_LOST)
        if is_incomplete:
            log.warning("This is not all of the output. %s", cause.decode(errors="replace").strip())

    def follow(self) -> Iterator[bytes]:
        """As it grows, until the attempt ends. It waits out the absence of the broker and of the host."""
        outage = Outage()
        while True:
            try:
                self._await_sending()
                outage.ended()
                while (record := self._record()).state in UNDER_WAY and record.host:
                    yield from self._while_answered(record.host)
                yield from self.read()
                return
            except BrokerAway as error:
                outage.began(error)
                time.sleep(RETRY_S)

    def _await_sending(self) -> None:
        while self._asked_for_latest and not self._offset and (current := self._current()).state is State.PENDING:
            self._number = current.attempt + 1
            time.sleep(_FOLLOW_S)
        self._number = min(self._number, self._current().attempt)

    def _while_answered(self, host: str) -> Iterator[bytes]:
        """A silence ends the subscription, so that a reply that is only slow is not taken for the next one's."""
        with output_reader(self._broker, host) as fetch:
            while self._record().state in UNDER_WAY:
                if (piece := fetch(self._attempt, self._offset)) is None:
                    if not self._host_is_away:
                        log.warning("%s does not answer. Waiting for it.", host)
                    self._host_is_away = True
                    time.sleep(_FOLLOW_S)
                    return
                self._host_is_away = False
                self._offset += len(piece.data)
                yield piece.data
                if self._offset >= (piece.size or 0):
                    time.sleep(_FOLLOW_S)

    def _rest(self, fetch: Fetch, record: UnitRecord) -> Iterator[bytes]:
        size = None
        while size is None or self._offset < size:
            piece = fetch(self._attempt, self._offset)
            if piece is None or piece.size is None:
                yield from self._without_file(record, answered=piece is not None)
                return
            size = min(piece.size, size or piece.size)  # What a job goes on writing cannot keep this from ending.
            self._offset += len(piece.data)
            yield piece.data

    def _without_file(self, record: UnitRecord, answered: bool) -> Iterator[bytes]:
        if self._offset:
            raise JobnetError(f"{record.host} stopped answering after {self._offset:,} bytes. Try again.")
        if record.started_at is None or (answered and record.state in UNDER_WAY):
            self._say_there_is_none(record)
            return
        tail, cause = self.stored_tail(), "does not have the file" if answered else "is away"
        if answered and not tail:
            return  # It wrote nothing, so it has no file.
        stored = f"this is only the stored tail, its last {len(tail):,} bytes" if tail else "no tail of it is stored"
        log.warning("%s %s, so %s.", record.host, cause, stored)
        yield tail

    def _say_there_is_none(self, record: UnitRecord) -> None:
        yet = "" if record.state in ENDED else " yet"
        log.warning("%s has no output%s: it is %s.", self._job.path, yet, record.state)

    @property
    def _attempt(self) -> str:
        return attempt_id(self._run, self._job.path, self._number)

    def _current(self) -> UnitRecord:
        return self._runs.units(self._run, [self._job.index])[0]

    def _record(self) -> UnitRecord:
        current = self._current()
        if not current.attempt or (current.attempt == self._number and current.sent_at is not None):
            return current
        past = self._runs.past_attempts(self._run, self._job.path)
        return next((record for record in past if record.attempt == self._number), current)
