"""Seeded random batches, and two ways to run one on real agents. The benchmark uses these too."""

import json
import time
from itertools import pairwise
from random import Random
from typing import NamedTuple

from jobnet.files.cluster_file import ClusterFile
from jobnet.files.compiler import parse_jobnet
from jobnet.model.states import ENDED, State
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.scenario import Scenario, Submission
from tests.support.waiting import eventually

GAP_MS = 250
"""The least time between two events of which neither causes the other."""


class Batch(NamedTuple):
    cluster: dict
    jobnets: dict
    """By the time at which each is submitted."""

    def scenario(self):
        cluster = ClusterFile.model_validate(json.loads(json.dumps(self.cluster), parse_int=str))
        hosts = {name: host.limits() for name, host in cluster.hosts.items()}
        submissions = [Submission(plan_of(jobnet), at) for at, jobnet in self.jobnets.items()]
        return Scenario(submissions, hosts, cluster.local_host, cluster.resources, host_groups=cluster.groups)

    def jobs(self):
        return [job for jobnet in self.jobnets.values() for job in _jobs_in(jobnet)]


def plan_of(jobnet):
    return parse_jobnet(json.dumps(jobnet).encode(), "batch.json").plan


def random_batch(random, timers=True, groups=False):
    """Without `timers`, there are no timeouts or retries, which only a real clock can bring about.

    With `groups`, some jobs go to a host group, and some have a priority.
    """

    def limits(most_running):
        return {"max_running": random.randint(1, most_running), "max_waiting": random.randint(0, 3)}

    def job():
        made = {
            "command": "true",
            "exec_agent": random.choice(["a", "a", "a!x", "a!x", "a!y", "b", "b!x"] * 5 + ["b!y"]),
        }
        if random.random() < 0.25:
            made["uses"] = "db"
        if timers and random.random() < 0.15:
            made["timeout"] = f"{random.randint(2, 5) * GAP_MS / 1000}s"
        if timers and random.random() < 0.4:
            made["retry"] = {"times": random.randint(1, 2), "on": ["failed_to_start", "timeout"]}
        if groups and random.random() < 0.4:
            made["exec_agent"] = random.choice(["both", "both!x", "both!y"])
        if groups and random.random() < 0.5:
            made["priority"] = random.choice([-1, 1, 2])
        return made

    def jobnet(size, nested):
        units = {}
        for number in range(size):
            unit = jobnet(3, False) if nested and random.random() < 0.25 else job()
            if units and random.random() < 0.45:
                unit["after"] = random.sample(list(units), min(len(units), random.randint(1, 2)))
                unit |= random.choice([{}, {}, {}, {"when": "failed"}, {"when": "always"}])
            units[f"u{number}"] = unit
        return {"jobs": units} | ({"max_parallel": random.randint(1, 3)} if random.random() < 0.25 else {})

    hosts = {
        "a": limits(3) | {"classes": {"x": limits(2), "y": limits(1)}},
        "b": limits(2) | {"classes": {"x": limits(1)}},
    }
    jobnets = {0: jobnet(random.randint(5, 8), True) | {"name": "first"}}
    if random.random() < 0.5:
        naming = random.choice([{"name": "second"}, {"name": "second"}, {"name": "first", "overlap": "queue"}])
        jobnets[random.randint(1, 6) * GAP_MS] = jobnet(3, False) | naming
    batch = Batch({"hosts": hosts, "groups": {"both": ["a", "b"]}, "resources": {"db": random.randint(1, 2)}}, jobnets)
    _draw_times(batch, random)
    return batch


def _jobs_in(unit):
    return [job for inner in unit["jobs"].values() for job in _jobs_in(inner)] if "jobs" in unit else [unit]


def _draw_times(batch, random):
    for job in batch.jobs():
        seconds = random.randint(1, 10) * GAP_MS / 1000
        job |= {"command": f"sleep {seconds}", "estimate": f"{seconds}s"}
        if "retry" in job:
            job["retry"]["delay"] = f"{random.randint(1, 8) * GAP_MS / 1000}s"


def well_spaced_batch(seed, timers=True, groups=False):
    """One in which jobs both wait and are refused. Times are drawn again until no outcome can hang on a race."""
    random = Random(seed)
    while True:
        batch = random_batch(random, timers, groups)
        for _ in range(100):
            playback = Playback(batch.scenario())
            if not playback.refused or sum(len(agent.queued_for) for agent in playback.agents.values()) < 2:
                break
            if _is_well_spaced(playback):
                return batch
            _draw_times(batch, random)


def _is_well_spaced(playback):
    events, refusing = [submission.at for submission in playback.scenario.submissions], {}
    for job in playback.jobs():
        attempts = playback.attempts(job)
        if job.step.timeout_ms == job.step.estimate_ms:
            return False
        events += (attempt.ended_at for attempt in attempts if attempt.started_at is not None)
        events += (attempt.ended_at + job.step.retry.delay_ms for attempt in attempts[:-1])
        for attempt in attempts:
            # The manager may hear of two hosts' refusals in either order.
            if (
                attempt.state is State.FAILED_TO_START
                and refusing.setdefault(attempt.ended_at, attempt.host) != attempt.host
            ):
                return False
    return all(later - earlier >= GAP_MS for earlier, later in pairwise(sorted(events)))


def predicted_outcomes(playback):
    return {
        (job.run.record.sequence, job.path): (job.record.state, job.record.reason, job.record.attempt)
        for job in playback.jobs()
    }


def real_outcomes(statuses):
    return {
        (number, job.path): (job.state, job.reason, job.attempt)
        for number, status in enumerate(statuses)
        for job in status.jobs
    }


def start_for(cluster, batch):
    return cluster.start(batch.cluster["hosts"], config={key: batch.cluster[key] for key in ("resources", "groups")})


def run_in_real_time(cluster, batch):
    """The jobs sleep. Returns the runs' statuses and the makespan."""
    submissions, runs, began = batch.scenario().submissions, [], time.monotonic()
    for plan, at, *_ in submissions:
        time.sleep(max(0, began + at / 1000 - time.monotonic()))
        runs.append(cluster.client.submit_plan(plan))
    statuses = [cluster.wait(run) for run in runs]
    return statuses, (max(status.ended_at for status in statuses) - statuses[0].submitted_at).total_seconds() * 1000


def run_in_step(cluster, batch):
    """As `run_in_real_time`, whatever the machine's speed: each job waits at a gate, and this is the clock.

    It knows nothing of the prediction. It sees which jobs the real cluster runs, and lets the one due first end.
    """
    gates, runs, due, now = {}, [], {}, 0
    for number, job in enumerate(batch.jobs()):
        job["command"] = cluster.witness.command(gate=f"g{number}")
        gates[job["command"]] = f"g{number}"
    unsent = list(batch.scenario().submissions)
    while unsent or due:
        if unsent and all(unsent[0].at < time for time in due.values()):
            plan, now, *_ = unsent.pop(0)
            runs.append(run := cluster.client.submit_plan(plan))
            eventually(lambda run=run: (summary := cluster.client.summary(run)).started_at or summary.message)
        else:
            now = due.pop(first := min(due, key=due.get))
            cluster.witness.open(gates[_step(cluster, *first).command])
            eventually(lambda first=first: cluster.states(first[0])[first[1]] in ENDED)
        for job, state in _settled(cluster, runs).items():
            if state is State.RUNNING and job not in due:
                due[job] = now + _step(cluster, *job).estimate_ms
    return [cluster.wait(run) for run in runs], now


def _step(cluster, run, path):
    return cluster.client.snapshot(run).root.locate(path).step


def _settled(cluster, runs):
    """The states once no host has a job to decide. Runs are read one by one, so two readings must agree."""

    def read():
        return {(run, path): state for run in runs for path, state in cluster.states(run).items()}

    return eventually(lambda: State.SENT not in (states := read()).values() and states == read() and states)
