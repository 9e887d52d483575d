"""Telling the manager what the journal knows and the broker may not, once the broker has lost writes."""

from collections.abc import Collection, Iterator
from typing import Protocol

from jobnet.model.claims import MOST_CLAIMS, Claim, RunClaims
from jobnet.model.messages import Ended, Running, run_of

_PAGE_BYTES = 1024 * 1024
_CLAIM_BYTES = _PAGE_BYTES // MOST_CLAIMS
_RUN_BYTES = _PAGE_BYTES // 200
"""What a run counts for, since the manager stores all of a page's runs in one commit."""


class History(Protocol):
    """The agent's reads of the journal."""

    def known(self, attempts: Collection[str]) -> set[str]:
        """Pick out the attempts that the journal knows. None of those may start again."""

    def runs_since(self, turn: int) -> list[tuple[str, str]]:
        """The runs that were written to at this turn or later, each with its sealed origin."""

    def attempts_of(self, run: str, after: str, most: int) -> list[Claim]:
        """A page of them, in the order of their ids."""


def pages_since(journal: History, turn: int, running: Collection[str]) -> Iterator[list[RunClaims]]:
    """Every attempt of each run that has had one since this turn. The journal is read as the pages are asked for."""
    unjournalled = set(running) - journal.known(running)  # Their keeper is slow, or stuck.
    runs = [
        *((run, origin, _claims_of(journal, run)) for run, origin in journal.runs_since(turn)),
        *((run_of(attempt), "", iter([(Running(attempt), _CLAIM_BYTES)])) for attempt in unjournalled),
    ]
    page, size = list[RunClaims](), 0
    for run, origin, claims in runs:
        if size >= _PAGE_BYTES:
            yield page
            page, size = [], 0
        page.append(RunClaims(run, origin, []))
        size += _RUN_BYTES
        for claim, claim_bytes in claims:
            if size >= _PAGE_BYTES:
                yield page
                page, size = [RunClaims(run, origin, [])], _RUN_BYTES
            page[-1].claims.append(claim)
            size += claim_bytes
    if page:
        yield page


def _claims_of(journal: History, run: str) -> Iterator[tuple[Claim, int]]:
    after = ""
    while some := journal.attempts_of(run, after, 200):
        for claim in some:
            if isinstance(claim, Ended) and not claim.lists:
                yield claim, _CLAIM_BYTES + len(claim.tail) + sum(map(len, claim.outputs.values()))
            else:  # Lists go in pieces, so the manager asks for such an end by itself.
                yield Running(claim.attempt), _CLAIM_BYTES
        after = some[-1].attempt
