"""One job: why it is in its state, its attempts, and the end of its output."""

import re

from jobnet.client import Client, RunSummary, Snapshot
from jobnet.client.job_output import JobOutput
from jobnet.model.conditions import tells_of_an_attempt
from jobnet.model.nodes import Node
from jobnet.text import printable
from jobnet_manager.ui.web.views import Shown

_SHOWN_BYTES = 64 * 1024
_MOST_ATTEMPTS = 20
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


def job(client: Client, snapshot: Snapshot, node: Node, attempt: int | None) -> Shown:
    run, record = snapshot.run, snapshot.record(node)
    past = client.operations.records.past_attempts(run.id, node.path) if record.attempt else ()
    attempts = {own.attempt: own for own in [*past, record] if tells_of_an_attempt(own)}
    return "job.html", {
        "snapshot": snapshot,
        "run": RunSummary.of(run),
        "node": node,
        "record": record,
        "why": client.why(run.id, node.path),
        "attempts": [attempts[number] for number in sorted(attempts, reverse=True)[:_MOST_ATTEMPTS]],
        "attempt": attempt or record.attempt,
    }


def output(client: Client, run: str, path: str, attempt: int | None) -> Shown:
    source = JobOutput(client.operations, run, path, attempt)
    piece = source.piece(-_SHOWN_BYTES)
    size = piece.size if piece else None
    data = piece.data[:_SHOWN_BYTES] if piece and size is not None else source.stored_tail()
    lines = _COLOURS.sub("", data.decode(errors="replace")).splitlines()
    text = "\n".join(printable(line.expandtabs()) for line in lines)
    return "output.html", {
        "text": text,
        "shown": len(data),
        "size": size,
        "host_answered": piece is not None,
        "was_dropped": size is None and source.tail_was_dropped(),
    }
