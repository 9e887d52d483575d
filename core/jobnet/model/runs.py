"""Making a run, whoever asks for it: an operator, a schedule or the simulator."""

import datetime
import secrets
from hashlib import sha256

from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.schedule import FILE_VARIABLE

# An id is short enough to type, and has a letter first so that nothing takes it for a number.
_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_CHARACTERS = _LETTERS + "23456789"
_CHARACTER_OF_BYTE = bytes(ord(_CHARACTERS[byte % len(_CHARACTERS)]) for byte in range(256))


def new_run(plan: Plan, date: datetime.date, by: str, *, run_id: str = "", key: str = "") -> RunRecord:
    """The record of a run that is yet to be stored. The broker's clock dates it when it is."""
    run_id = run_id or secrets.choice(_LETTERS) + "".join(secrets.choice(_CHARACTERS) for _ in range(9))
    record = RunRecord(run_id, plan.name, datetime.date.isoformat(date), by=by, key=key)
    record.job_count, record.file = plan.root.job_count(), plan.vars.get(FILE_VARIABLE, "").encode()
    return record


def tick_run_id(schedule: str, tick_at: int | datetime.date) -> str:
    """The id of a tick's run: the same on every manager and after a restore, so hosts recognise what they ran.

    A tick that was moved into the past goes by its date, as another date's tick may have fired at its time.
    """
    return _id_from(f"{schedule}/{tick_at}".encode())


def file_run_id(schedule: str, path: bytes, stamp: str) -> str:
    """The id of a file's run, which likewise is the same however often the file is offered."""
    return _id_from(f"{schedule}/{stamp}/".encode() + path)


def _id_from(cause: bytes) -> str:
    digest = sha256(cause).digest()
    return _LETTERS[digest[0] % len(_LETTERS)] + digest[1:14].translate(_CHARACTER_OF_BYTE).decode()
