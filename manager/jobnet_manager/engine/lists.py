"""Keeping the lists that jobs write for a `for_each`.

A list's pieces come ahead of its attempt's end, and each is stored by the commit that takes it from the outbox. The
job's record then only names them, so a manager that takes over midway has lost nothing.
"""

from itertools import count

from jobnet.model.messages import Ended, ListPiece, split_attempt_id
from jobnet.model.records import StoredList, UnitRecord
from jobnet_manager.engine.decisions import Piece
from jobnet_manager.engine.state import Run, Unit


def keep_piece(run: Run, host: str, piece: ListPiece) -> None:
    """Only from the host of a job's latest attempt, even one that was given up on. A piece never changes."""
    try:
        _, path, number = split_attempt_id(piece.attempt)
    except ValueError:
        return
    job = run.jobs_by_path.get(path)
    if not job or (job.record.host, job.record.attempt) != (host, number) or piece.output not in job.step.lists:
        return
    if (field := StoredList(job.index, number, piece.output, 0).field(piece.number)) not in run.pieces:
        run.pieces[field] = piece.data
        run.engine.decisions.pieces.append(Piece(run.record.id, field, piece.data))


def note_lists(job: Unit, record: UnitRecord, event: Ended) -> None:
    """Name in an attempt's record the lists that its end tells of. One that lacks a piece is refused when unpacked."""
    record.lists = tuple(_as_kept(job, record.attempt, name) for name in job.step.lists if name in event.lists)


def _as_kept(job: Unit, attempt: int, output: str) -> StoredList:
    field = StoredList(job.index, attempt, output, 0).field
    return StoredList(job.index, attempt, output, next(n for n in count() if field(n) not in job.run.pieces))
