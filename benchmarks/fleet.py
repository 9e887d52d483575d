"""Many hosts: 100 real agents, and the ceiling of one manager and one Redis."""

import multiprocessing

import psutil

from benchmarks.report import cluster_of, figure, heading, timed_run
from jobnet.broker.agent.session import HostSession
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.model.admission import Limits
from jobnet.model.messages import Ended
from tests.support.waiting import eventually

AGENTS, JOBS = 100, 20_000
HOLLOW_AGENTS, HOLLOW_JOBS = 4, 100_000


def spread(jobs, hosts):
    each = {"for_each": f"1..{jobs // len(hosts)}", "command": "true"}
    return {"jobs": {host: each | {"exec_agent": host} for host in hosts}}


def cpu_of(groups):
    """Seconds by group. A keeper's children are the jobs."""
    seconds = {name: sum(sum(process.cpu_times()[:2]) for process in group) for name, group in groups.items()}
    return seconds | {"jobs": sum(sum(keeper.cpu_times()[2:4]) for keeper in groups.get("keepers", ()))}


def run_and_account(cluster, jobs, hosts, groups):
    groups |= {"manager": [psutil.Process(cluster.manager.pid)], "Redis": [psutil.Process(cluster.redis.pid)]}
    file, before = cluster.write(spread(jobs, hosts)), cpu_of(groups)
    seconds = timed_run(cluster, file)
    return seconds, {name: (used - before[name]) / jobs * 1e6 for name, used in cpu_of(groups).items()}


def real_agents():
    hosts = [f"host{number}" for number in range(AGENTS)]
    with cluster_of({host: {"max_running": 2} for host in hosts}) as cluster:
        agents = cluster.agents.values()
        groups = {"keepers": [a.keeper for a in agents], "agents": [psutil.Process(a.pid) for a in agents]}
        seconds, micros = run_and_account(cluster, JOBS, hosts, groups)
    figure(f"{AGENTS} agents, {JOBS:,} jobs", f"{seconds:.1f} s, {JOBS / seconds:,.0f} jobs/s", "completes", True)
    figure("  µs of CPU for a job", ", ".join(f"{name} {used:.0f}" for name, used in micros.items()))


def hollow_agent(url, host):
    """It takes the real turns, 64 slots at a time, and reports each job as ended without running it."""
    session = HostSession(Broker(Address.parse(url)), host)
    session.attach(host, host, {})
    turn = session.configure({"": Limits(64)})
    while True:
        for arrivals in session.read({}, 500).arrivals:
            turn = session.admit([arrivals.entry], arrivals.attempts)
            while turn.granted:
                turn = session.report([Ended(attempt.id, exit_code=0, ran_ms=0) for attempt in turn.granted])
        session.report()


def ceiling():
    hosts = [f"host{number}" for number in range(HOLLOW_AGENTS)]
    with cluster_of() as cluster:
        cluster.manager = cluster.start_manager()
        agents = [multiprocessing.Process(target=hollow_agent, args=(cluster.url, host)) for host in hosts]
        try:
            for agent in agents:
                agent.start()
            eventually(lambda: len(cluster.client.hosts()) == len(hosts))
            seconds, micros = run_and_account(cluster, HOLLOW_JOBS, hosts, {})
        finally:
            for agent in agents:
                agent.kill()
    figure("One manager, agents that skip the spawn", f"{HOLLOW_JOBS / seconds:,.0f} jobs/s")
    figure("  µs of CPU for a job", f"manager {micros['manager']:.0f}, Redis {micros['Redis']:.0f}")


def main():
    heading("Fleet")
    ceiling()
    real_agents()


if __name__ == "__main__":
    main()
