"""One night of chaos: work, faults and troubles until both counts are reached, then calm, then the checks."""

import logging
import random
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count, islice
from typing import NamedTuple

from jobnet.errors import BrokerAway
from tests.support.waiting import PATIENCE_S
from tests.system.faults.chaos import checks
from tests.system.faults.chaos.evidence import Evidence, given_up_on, job_records, read_actors, read_reports
from tests.system.faults.chaos.faults import random_faults
from tests.system.faults.chaos.jobnets import HOSTS
from tests.system.faults.chaos.operator import Operator
from tests.system.faults.chaos.partner import Partner
from tests.system.faults.chaos.rig import Rig
from tests.system.faults.chaos.scene import Overdue, Scene, Spoilt
from tests.system.faults.chaos.troubles import lanes

MODES = {
    "gentle": "agents, managers and Redis are killed, stopped, frozen and cut off",
    "harsh": "keepers are also killed, hosts given up on, and Redis restored from older copies",
    "sentinel": "as gentle, but Redis is three nodes, whose primary is killed, frozen, cut off and switched over",
}
log = logging.getLogger("chaos")
_LARGEST_BURST = 4
_FAULTS_IN_HAND = 12
_JOBS_IN_HAND = 30
_FAULTS_A_ROUND = 250
_MOST_SPOILT = 10


class Outcome(NamedTuple):
    violations: list
    figures: dict
    faults: Counter
    troubles: Counter
    """Those that lasted to their end."""


class Stuck(Exception):
    pass


def run_night(folder, seed, mode, faults, jobs):
    with (
        closing(Rig(folder, mode)) as rig,
        closing(Partner(rig, seed)) as partner,
        closing(Operator(rig, partner, seed)) as operator,
    ):
        rig.start_all()
        operator.deploy()
        return _Night(rig, operator, partner, seed).run(faults, jobs)


class _Night:
    def __init__(self, rig, operator, partner, seed):
        self._rig, self._operator, self._partner, self._harsh = rig, operator, partner, rig.mode == "harsh"
        self._rng = random.Random(f"{seed} faults")
        self._threads = []
        self._calm, self._over = threading.Event(), threading.Event()
        self._suffering = rig.suffering
        self._seed, self._episodes, self._scenes = seed, [], count()
        self._landed, self._overlapping, self._on_work, self._mishaps = Counter(), 0, 0, []

    def run(self, faults, jobs):
        operator = self._operator
        self._in_background(self._repeat, operator.submit_more, 0.1, self._calm)
        self._in_background(self._repeat, operator.interfere, 0.4, self._calm)
        self._in_background(self._repeat, operator.settle, 0.5, self._over)
        self._in_background(self._repeat, operator.watch_for_pauses, 0.5, self._over)
        self._in_background(self._repeat, self._partner.deliver_more, 0.3, self._calm)
        self._in_background(self._repeat, self._partner.finish_uploads, 0.1, self._over)
        try:
            troubles = [self._in_background(self._trouble, lane, faults) for lane in lanes(self._rig.mode)]
            self._storm(faults, jobs)
            operator.is_ahead = True
            for lane in troubles:
                lane.join()
            self._calm.set()
            self._until(self._is_quiet, "the runs to end and the slots to free", pause=0.2)
        except Stuck as error:
            self._mishaps.append(str(error))
        finally:
            self._calm.set()
            self._over.set()
            self._rig.is_closing = True
            for thread in self._threads:  # Or a fault would start its victim again after the cluster is closed.
                thread.join(PATIENCE_S)
        return self._judge()

    def _storm(self, total, jobs):
        """Bursts are paced by jobs started and not by time, so a slow machine sees the same night."""
        hand = list(islice(random_faults(self._rng, self._rig.mode), total))
        while (done := self._landed.total()) < total:
            self._await_jobs(jobs * done / total)
            for _ in range(min(self._rng.randint(1, _LARGEST_BURST), len(hand))):
                self._land(hand)
                time.sleep(self._rng.random() * 0.1)
        self._await_jobs(jobs)

    def _await_jobs(self, count):
        self._operator.is_ahead = len(self._rig.codes.started) > count + _JOBS_IN_HAND
        self._until(lambda: len(self._rig.codes.started) >= count, "more jobs to start")

    def _land(self, hand):
        """A fault whose victim is free, and always while a job's process is running: on its host, if one can be."""

        def take():
            busy = set(self._rig.codes.running.copy().values())
            for fault in sorted(hand[:_FAULTS_IN_HAND], key=lambda own: own.target in HOSTS.keys() - busy):
                if busy and self._suffering[fault.victim].acquire(blocking=False):
                    self._on_work += fault.target not in HOSTS.keys() - busy
                    return fault
            return None

        hand.remove(fault := self._until(take, "a running job"))
        victim = self._suffering[fault.victim]
        self._overlapping += sum(lock.locked() for lock in self._suffering.copy().values()) > 1
        self._landed[fault.kind] += 1
        log.debug("%s %s for %.2f s at sighting %d", fault.kind, *fault[1:], len(self._rig.codes.sightings))
        self._in_background(fault.harm, self._rig, fault.target, fault.seconds, then=victim.release)

    def _trouble(self, lane, faults):
        """Each of the lane's troubles once in every round of faults, and again if it was spoilt."""
        rng = random.Random(f"{self._seed} {lane[-1].__name__}")
        sound_host, other = random.Random(f"{self._seed} hosts").sample(["east", "west"], 2)
        for landed in range(0, faults, _FAULTS_A_ROUND):
            for trouble in rng.sample(lane, len(lane)):
                while self._landed.total() <= landed and not self._calm.wait(0.1):
                    pass
                sick_host, spoilt_in_calm = rng.choice([other, "small"]), 0
                while not self._is_cut_short() and not self._play(trouble, sound_host, sick_host):
                    spoilt_in_calm += self._landed.total() == faults
                    if spoilt_in_calm == _MOST_SPOILT:
                        raise Stuck(f"{trouble.__name__} was spoilt {_MOST_SPOILT} times after the last fault")

    def _is_cut_short(self):
        """After one wait in vain, the next would most likely be as long and tell nothing new."""
        return self._calm.is_set() or any(episode.overdue for episode in self._episodes)

    def _play(self, trouble, *hosts):
        """False if it was spoilt."""
        kind = trouble.__name__
        scene = Scene(self._rig, kind, f"{kind}{next(self._scenes)}", *hosts, self._harsh)
        self._episodes.append(episode := scene.episode)
        log.debug("%s begins, with %s sound and %s sick", scene.folder.name, *hosts)
        try:
            trouble(scene)
        except Overdue as error:
            episode.overdue = str(error)
        except Spoilt:
            episode.is_spoilt = True
        finally:
            scene.open_gate()
            log.debug("%s ends: %s", scene.folder.name, episode)
        return not episode.is_spoilt

    def _is_quiet(self):
        if any(lock.locked() for lock in self._suffering.values()) or self._rig.codes.running:
            return False
        with suppress(BrokerAway):
            runs = self._rig.client.runs()
            is_settled = not any(run.state == "lost" if run.forgotten else "lost" in run.counts for run in runs)
            have_runs = {run.file for run in runs} >= set(self._partner.delivered)
            return is_settled and have_runs and not self._partner.is_uploading and not self._rig.still_held()
        return False

    def _until(self, condition, what, pause=0.02):
        """Returns the condition's first true value. Patient for as long as jobs start or end."""
        codes, seen, since = self._rig.codes, 0, time.monotonic()
        while codes.catch_up() and not (value := condition()):
            for name, process in self._rig.processes.items():
                self._require_alive(name, process)
            if len(codes.sightings) > seen:
                seen, since = len(codes.sightings), time.monotonic()
            elif time.monotonic() - since > PATIENCE_S:
                raise Stuck(f"no job started or ended in {PATIENCE_S} s of waiting for {what}")
            time.sleep(pause)
        return value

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
        return thread

    def _judge(self):
        rig = self._rig
        sightings = list(rig.codes.catch_up().sightings)  # First, as work goes on after a night that was cut short.
        runs = {run.id: run for run in rig.client.runs()}
        reports = read_reports(rig.client, runs)
        ever = [*runs.values(), *(run for restore in rig.restores for run in restore.runs.values())]
        demands = {run.id: rig.demands[run.name] for run in ever}
        reports = {attempt: own for attempt, own in reports.items() if attempt.path in demands[attempt.run]}
        evidence = Evidence(
            self._harsh,
            sightings,
            demands,
            rig.acknowledged,
            runs,
            reports,
            rig.tails(runs, reports),
            rig.restores,
            rig.still_held(),
            self._episodes,
            rig.unrecorded,
            {(run, path): record for run in runs for path, record in job_records(rig.client, run)},
            self._operator.orders,
            read_actors(rig.client, runs),
            self._partner.delivered,
            self._operator.needless_pauses,
        )
        found = [*self._mishaps, *rig.tracebacks(), *checks.violations(evidence)]
        troubles = Counter(episode.kind for episode in self._episodes if episode.bystanders and not episode.is_spoilt)
        return Outcome(found, self._figures(evidence), self._landed, troubles)

    def _figures(self, evidence):
        started = self._rig.codes.started
        states = Counter(records[-1].state for records in evidence.reports.values())
        return {
            "faults": self._landed.total(),
            "faults that began during another": self._overlapping,
            "faults on a job's host, or on what serves it, while it ran": self._on_work,
            "failovers": self._rig.failovers,
            "restores": len(evidence.restores),
            "restores that paused the cluster": sum(restore.paused_at is not None for restore in evidence.restores),
            "troubles": sum(not episode.is_spoilt for episode in self._episodes),
            "troubles that were spoilt and repeated": sum(episode.is_spoilt for episode in self._episodes),
            "jobs started": len(started),
            "of them retries or reruns": sum(attempt.number > 1 for attempt in started),
            "of them on a host group": sum(len(evidence.demands_of(attempt).hosts) > 1 for attempt in started),
            "of them for an item of a list": sum(bool(evidence.demands_of(attempt).copy) for attempt in started),
            "files delivered to the schedule": len(evidence.files),
            "runs acknowledged": len(evidence.acknowledged),
            **{f"{action} commands": count for action, count in sorted(self._operator.actions.items())},
            **{f"attempts {state}": count for state, count in sorted(states.items())},
            "attempts given up on": len(given_up_on(evidence.reports)),
            "runs forgotten by restores": sum(len(restore.runs) for restore in evidence.restores),
            "attempts forgotten by restores": sum(len(restore.starts) for restore in evidence.restores),
        }
