"""What ended runs cost the broker, and how many the shipped one holds."""

import datetime
import random

from benchmarks.report import cluster_of, fan_out, figure, heading, timed_run
from jobnet.broker.keys import PREFIX, Key
from jobnet.broker.stores.memory import cached_bytes, read_memory
from jobnet.model.messages import TAIL_BYTES
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.packing import pack_runs
from jobnet_manager.service.duties.tails import drop_tails
from tests.support.history import History, plan_of
from tests.support.waiting import eventually

SHIPPED_BYTES, NIGHTS, JOBS_A_NIGHT = 1024**3, 35, 200_000
DUTIES = expire_runs, pack_runs, drop_tails


def used(cluster):
    """Less what goes by itself within a minute, and Redis's log of slow calls."""
    redis = cluster.redis.client
    for key in redis.scan_iter(f"{PREFIX}run:*:ended", count=1000):
        redis.delete(key)
    redis.slowlog_reset()
    eventually(lambda: not redis.info("memory")["lazyfree_pending_objects"])
    return read_memory(cluster.broker).used - redis.info("memory")["mem_clients_normal"]


def thousand_jobs(number):
    """Four stages of 250 on 20 hosts, with retries. Each run has a definition of its own."""
    jobs = {
        f"stage{stage}": {
            "for_each": "001..250",
            "command": f"/opt/batch/bin/stage{stage} --region {number} --store $JOBNET_ITEM",
            "exec_agent": f"app{(number + stage) % 20}!batch",
            **({"after": f"stage{stage - 1}", "when": "always"} if stage else {}),
            "retry": {"times": 1, "delay": "1s"},
        }
        for stage in range(4)
    }
    return plan_of(jobs, f"region-{number}")


def one_night():
    """In a 35th of the shipped memory. Each job prints more than a tail holds, and one attempt in 20 fails."""
    chance = random.Random(0).random
    with cluster_of() as cluster:
        history = History(cluster)
        history.run(thousand_jobs(0))
        history.do(*DUTIES)
        empty, fullest = used(cluster), 0.0
        cluster.redis.client.config_set("maxmemory", SHIPPED_BYTES // NIGHTS)
        for number in range(1, 1 + JOBS_A_NIGHT // 1000):
            history.run(thousand_jobs(number), fails=lambda _: chance() < 0.05, prints=TAIL_BYTES)
            fullest = max(fullest, read_memory(cluster.broker).share)
            history.do(*DUTIES)
        cached = cached_bytes(cluster.broker)
        cluster.redis.client.config_set("maxmemory", 1)  # Which drops every tail.
        history.do(*DUTIES)
        cluster.redis.client.config_set("maxmemory", 0)
        each = (used(cluster) - empty) / JOBS_A_NIGHT
    figure("A kept job, in runs of 1,000 with varied records", f"{each:.0f} bytes", "at most 100", each <= 100)
    measured = f"{fullest:.0%} full at most ({cached / 1e6:.0f} MB of tails)"
    figure(f"{JOBS_A_NIGHT:,} such jobs in a 35th of 1 GB", measured, "under 100%", fullest < 1)
    most = int((SHIPPED_BYTES - empty) / each / NIGHTS) // 1000 * 1000
    figure("Jobs a night that 1 GB then holds for 35 days", f"{most:,}", "at least 200,000", most >= JOBS_A_NIGHT)


def one_job_runs(count=2000):
    """Each has a key, a date and so a set for `wait_for` of its own."""
    with cluster_of() as cluster:
        history, plan = History(cluster), plan_of({"job": {"command": "/opt/batch/bin/poll"}})
        history.run(plan)
        history.do(*DUTIES)
        empty = used(cluster)
        for number in range(count):
            date = datetime.date(2027, 1, 1) + datetime.timedelta(number)
            history.run(plan, key=f"poll-{date}", date=date)
        history.do(*DUTIES)
        each = (used(cluster) - empty) / count
    figure("A kept run of one job", f"{each:,.0f} bytes", "at most 2,148", each <= 2148)


def real_jobs(runs=10):
    with cluster_of({"agent1": {"max_running": 8}}) as cluster:
        file, sizes = cluster.write(fan_out(1000)), []
        for count in (1, runs):
            for _ in range(count):
                timed_run(cluster, file)
            eventually(lambda: not cluster.redis.client.exists(Key.RUNS_TO_PACK))
            sizes.append(used(cluster))
        each = (sizes[1] - sizes[0]) / runs / 1000
    figure("A kept job, in runs of 1,000 real `true`s", f"{each:.0f} bytes", "at most 100", each <= 100)


def main():
    heading("History")
    one_night()
    one_job_runs()
    real_jobs()


if __name__ == "__main__":
    main()
