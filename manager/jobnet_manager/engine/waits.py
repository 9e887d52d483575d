"""The waits for jobnets that are under way, and when to ask about each again.

The engine does not judge a wait. It asks, and is told the verdict once its decisions are stored. Jobs that wait for
the same thing share one question, and a wait is asked about again only after a change that concerns it.
"""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.records import RunRecord

Job = TypeVar("Job")


@dataclass
class _Waiters(Generic[Job]):
    jobs: dict[Job, None] = field(default_factory=dict)
    verdict: Verdict | None = None


class Waits(Generic[Job]):
    def __init__(self) -> None:
        self._by_job: dict[Job, Wait] = {}
        self._by_name: dict[str, dict[str, dict[Wait, _Waiters[Job]]]] = {}
        """By the awaited jobnet, and then by the awaited unit's path, which is empty for the whole run."""
        self._questions: dict[Wait, None] = {}

    def __iter__(self) -> Iterator[Wait]:
        return (wait for name in self._by_name for wait, _ in self._for(name))

    def __bool__(self) -> bool:
        return bool(self._by_job)

    def join(self, job: Job, wait: Wait) -> None:
        """Safe to repeat, also after a corrected plan has changed what the job waits for."""
        if self._by_job.get(job) != wait:
            self.leave(job)
        self._by_job[job] = wait
        waits = self._by_name.setdefault(wait.name, {}).setdefault(wait.unit, {})
        if wait not in waits:
            waits[wait], self._questions[wait] = _Waiters(), None
        waits[wait].jobs[job] = None

    def leave(self, job: Job) -> None:
        if not (wait := self._by_job.pop(job, None)):
            return
        by_unit = self._by_name[wait.name]
        waits = by_unit[wait.unit]
        del waits[wait].jobs[job]
        if not waits[wait].jobs:
            del waits[wait]
        if not waits:
            del by_unit[wait.unit]
        if not by_unit:
            del self._by_name[wait.name]

    def verdict(self, wait: Wait) -> Verdict | None:
        """None until the engine is told, and again if a verdict that the wait is met may no longer hold."""
        waiters = self._waiters(wait)
        return waiters.verdict if waiters else None

    @property
    def has_questions(self) -> bool:
        return bool(self._questions)

    def take_questions(self) -> list[Wait]:
        questions, self._questions = self._questions, {}
        return list(filter(self._waiters, questions))

    def tell(self, wait: Wait, verdict: Verdict) -> list[Job]:
        """Returns the jobs for which the verdict is news."""
        if not (waiters := self._waiters(wait)):
            return []
        old, waiters.verdict = waiters.verdict, verdict
        is_news = not old or verdict.is_met or lacks_earlier_date(wait, old) != lacks_earlier_date(wait, verdict)
        return list(waiters.jobs) if is_news else []

    def run_changed(self, run: RunRecord) -> None:
        for wait, waiters in self._for(run.name):
            self._ask_if_concerned(wait, waiters, run)

    def are_for(self, name: str) -> bool:
        return name in self._by_name

    def unit_ended(self, run: RunRecord, path: str) -> None:
        for wait, waiters in self._by_name.get(run.name, {}).get(path, {}).items():
            self._ask_if_concerned(wait, waiters, run)

    def doubt(self, run: RunRecord, is_new: bool) -> None:
        """For a run that is new or has had an order. No wait then ends on what was true of its date before."""
        for wait, waiters in self._for(run.name):
            self._ask_if_concerned(wait, waiters, run)
            if (verdict := waiters.verdict) and verdict.is_met:
                date = datetime.date.fromisoformat(run.date)
                if verdict.is_undone_by_a_new_run(date) if is_new else date in verdict.records:
                    waiters.verdict = None

    def _ask_if_concerned(self, wait: Wait, waiters: _Waiters[Job], run: RunRecord) -> None:
        if waiters.verdict and waiters.verdict.turns_on(datetime.date.fromisoformat(run.date)):
            self._questions[wait] = None

    def _for(self, name: str) -> Iterator[tuple[Wait, _Waiters[Job]]]:
        return (entry for waits in self._by_name.get(name, {}).values() for entry in waits.items())

    def _waiters(self, wait: Wait) -> _Waiters[Job] | None:
        return self._by_name.get(wait.name, {}).get(wait.unit, {}).get(wait)


def lacks_earlier_date(wait: Wait, verdict: Verdict) -> bool:
    return any(missing.date.isoformat() < wait.date for missing in verdict.missing[:1])
