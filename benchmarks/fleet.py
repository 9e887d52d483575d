"""Many hosts: 100 real agents, and the ceiling of one manager and one Redis."""

import psutil

from benchmarks.report import cluster_of, figure, heading, timed_run
from benchmarks.stand_ins import stand_ins

AGENTS, JOBS = 100, 20_000
FEW_HOSTS, FEW_HOSTS_JOBS = 4, 100_000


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


def ceiling():
    hosts = [f"host{number}" for number in range(FEW_HOSTS)]
    with cluster_of() as cluster:
        cluster.manager = cluster.start_manager()
        with stand_ins(cluster, hosts, slots=64, to_a_process=1):
            seconds, micros = run_and_account(cluster, FEW_HOSTS_JOBS, hosts, {})
    figure(f"One manager, {FEW_HOSTS} hosts that skip the spawn", f"{FEW_HOSTS_JOBS / seconds:,.0f} jobs/s")
    figure("  µs of CPU for a job", f"manager {micros['manager']:.0f}, Redis {micros['Redis']:.0f}")


def main():
    heading("Fleet")
    ceiling()
    real_agents()


if __name__ == "__main__":
    main()
