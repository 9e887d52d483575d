"""One night of chaos: work and faults until both counts are reached, then calm, then the checks."""

import logging
import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing
from typing import NamedTuple

from tests.support.waiting import PATIENCE_S
from tests.system.faults.chaos import checks
from tests.system.faults.chaos.evidence import Evidence, given_up_on, read_reports
from tests.system.faults.chaos.faults import random_faults
from tests.system.faults.chaos.operator import Operator
from tests.system.faults.chaos.rig import Rig

log = logging.getLogger("chaos")
_LARGEST_BURST = 4


class Outcome(NamedTuple):
    violations: list
    figures: dict
    faults: Counter


class Stuck(Exception):
    pass


def run_night(folder, seed, harsh, faults, jobs):
    """`harsh` adds killed keepers, hosts that are given up on, and restores of the broker."""
    with closing(Rig(folder)) as rig, closing(Operator(rig, seed)) as operator:
        rig.start_all(gives_up=harsh)
        return _Night(rig, operator, seed, harsh).run(faults, jobs)


class _Night:
    def __init__(self, rig, operator, seed, harsh):
        self._rig, self._operator, self._harsh = rig, operator, harsh
        self._rng = random.Random(f"{seed} faults")
        self._threads = []
        self._calm, self._over = threading.Event(), threading.Event()
        self._suffering = defaultdict(threading.Lock)
        self._landed, self._overlapping, self._mishaps = Counter(), 0, []

    def run(self, faults, jobs):
        operator = self._operator
        self._in_background(self._repeat, operator.submit_more, 0.1, self._calm)
        self._in_background(self._repeat, operator.interfere, 0.4, self._calm)
        self._in_background(self._repeat, operator.settle_lost_jobs, 0.5, self._over)
        try:
            self._storm(faults, jobs)
            self._calm.set()
            self._until(self._is_quiet, "the runs to end and the slots to free", pause=0.2)
        except Stuck as error:
            self._mishaps.append(str(error))
        finally:
            self._calm.set()
            self._over.set()
            for thread in self._threads:  # Or a fault would start its victim again after the cluster is closed.
                thread.join(PATIENCE_S)
        return self._judge()

    def _storm(self, count, jobs):
        """Bursts are paced by jobs started and not by time, so a slow machine sees the same night."""
        codes, faults = self._rig.codes, random_faults(self._rng, self._harsh)
        while (done := self._landed.total()) < count:
            self._until(lambda: len(codes.started) > jobs * done / count, "more jobs to start")
            for _ in range(self._rng.randint(1, _LARGEST_BURST)):
                self._land(next(faults))
                time.sleep(self._rng.random() * 0.1)
        self._until(lambda: len(codes.started) >= jobs, "more jobs to start")

    def _land(self, fault):
        """Always while a job's process is running."""
        victim = self._suffering[fault.victim]
        self._until(lambda: self._rig.codes.running and victim.acquire(blocking=False), "a running job")
        self._overlapping += sum(lock.locked() for lock in self._suffering.values()) > 1
        self._landed[fault.kind] += 1
        log.debug("%s %s for %.2f s at sighting %d", fault.kind, *fault[1:], len(self._rig.codes.sightings))
        self._in_background(fault.harm, self._rig, fault.target, fault.seconds, then=victim.release)

    def _is_quiet(self):
        if any(lock.locked() for lock in self._suffering.values()) or self._rig.codes.running:
            return False
        return not any("lost" in run.counts for run in self._rig.client.runs()) and not self._rig.still_held()

    def _until(self, condition, what, pause=0.02):
        """Patient for as long as jobs start or end."""
        codes, seen, since = self._rig.codes, 0, time.monotonic()
        while codes.catch_up() and not condition():
            for name, process in self._rig.processes.items():
                self._require_alive(name, process)
            if len(codes.sightings) > seen:
                seen, since = len(codes.sightings), time.monotonic()
            elif time.monotonic() - since > PATIENCE_S:
                raise Stuck(f"no job started or ended in {PATIENCE_S} s of waiting for {what}")
            time.sleep(pause)

    def _require_alive(self, name, process):
        if not self._suffering[name, "process"].locked() and not process.is_alive:
            raise Stuck(f"{name} exited by itself with status {process.wait()}: {process.log[-300:]}")

    def _repeat(self, work, seconds, until):
        while not until.wait(seconds):
            work()

    def _in_background(self, work, *arguments, then=lambda: None):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                log.exception("%s failed", work.__name__)
                self._mishaps.append(f"{work.__name__} failed: {error!r}")
            then()

        self._threads.append(thread := threading.Thread(target=guarded, daemon=True))
        thread.start()

    def _judge(self):
        rig, operator = self._rig, self._operator
        runs, reports = read_reports(rig.client)
        ever = [*runs.values(), *(run for restore in rig.restores for run in restore.runs.values())]
        demands = {run.id: operator.demands[run.name] for run in ever}
        evidence = Evidence(
            self._harsh,
            rig.codes.catch_up().sightings,
            demands,
            operator.acknowledged,
            runs,
            reports,
            rig.tails(runs),
            rig.restores,
            rig.still_held(),
        )
        found = [*self._mishaps, *rig.tracebacks(), *checks.violations(evidence)]
        return Outcome(found, self._figures(evidence), self._landed)

    def _figures(self, evidence):
        started = self._rig.codes.started
        states = Counter(records[-1].state for records in evidence.reports.values())
        return {
            "faults": self._landed.total(),
            "faults that began during another": self._overlapping,
            "jobs started": len(started),
            "of them retries or reruns": sum(attempt.number > 1 for attempt in started),
            "runs acknowledged": len(evidence.acknowledged),
            **{f"{action} commands": count for action, count in sorted(self._operator.actions.items())},
            **{f"attempts {state}": count for state, count in sorted(states.items())},
            "attempts given up on": len(given_up_on(evidence.reports)),
            "runs forgotten by restores": sum(len(restore.runs) for restore in evidence.restores),
            "attempts forgotten by restores": len(checks.unknown_to_the_manager(evidence)),
        }
