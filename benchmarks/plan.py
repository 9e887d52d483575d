"""How quick and how true `jobnet plan` is, and how soon Today opens. The real runs need a quiet machine."""

import datetime
import json
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import psutil
from playwright.sync_api import sync_playwright

from jobnet.files.compiler import parse_jobnet
from jobnet.model.deploys import Definition, Deploy
from jobnet_manager.service.duties.packing import pack_runs
from jobnet_manager.tools.planning import plan_date
from tests.support.cluster import Cluster
from tests.support.history import History
from tests.support.processes import BIN, clean_environment
from tests.support.web_server import TOKEN, Web

JOBNETS, HOSTS, NIGHTS = 1000, 4, 5
SEEDS = range(10)
LEAD_S, WATCHED_S = 8, 30
ZONE = ZoneInfo(f"Etc/GMT{(datetime.datetime.now(datetime.UTC).hour - 15 + 12) % 24 - 12:+}")
"""One in which it is mid-afternoon, so that no midnight falls in a measurement."""


def deploy(cluster, jobnets):
    compiled = [parse_jobnet(json.dumps(jobnet).encode(), "estate.json") for jobnet in jobnets]
    cluster.client.operations.deploys.deploy(Deploy([Definition(own.plan, own.rule) for own in compiled]))


def large_jobnet(number, waits):
    """100 commands in four stages. With `waits`, nine in ten first wait for the jobnet before them."""
    jobs = {"before": {"wait_for": {"jobnet": f"net{number - 1}"}}} if waits and number % 10 else {}
    for stage in range(4):
        where = f"h{(number + stage) % HOSTS}!{'io' if stage % 2 else ''}"
        jobs[f"s{stage}"] = {"for_each": "1..25", "command": "true", "exec_agent": where, "after": list(jobs)[-1:]}
    schedule = {"cron": f"{number % 60} {18 + number % 5} * * *", "timezone": ZONE.key}
    return {"name": f"net{number}", "schedule": schedule, "jobs": jobs}


def time_at_scale():
    with tempfile.TemporaryDirectory(prefix="jn-") as folder, closing(Cluster(Path(folder))) as cluster:
        history, today = History(cluster), datetime.datetime.now(ZONE).date()
        for number in range(JOBNETS):
            plan = parse_jobnet(json.dumps(large_jobnet(number, waits=False)).encode(), "estate.json").plan
            for night in range(NIGHTS, 0, -1):
                history.run(plan, date=today - datetime.timedelta(night))
            history.leader.renew()
        history.do(pack_runs)
        deploy(cluster, [large_jobnet(number, waits=True) for number in range(JOBNETS)])
        for host in range(HOSTS):
            cluster.start_agent(f"h{host}", {"max_running": 300, "classes": {"io": {"max_running": 150}}})
        print(f"{JOBNETS:,} jobnets with {100 * JOBNETS:,} jobs, and {NIGHTS} nights of history, the whole command")
        plan = json.loads(timed(cluster, "--json"))
        assert plan["ends_at"] and len(plan["runs"]) == JOBNETS
        assert all(run["outcome"] == "succeeded" and set(run["untimed_paths"]) <= {"before"} for run in plan["runs"])
        timed(cluster, "--html", "plan.html")
        time_today(cluster)


def time_today(cluster):
    """The first page, for the first visitor of a server that has just started."""
    with sync_playwright() as playwright:
        web = Web(cluster)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=web.url)
        page.request.post("/sign-in", form={"token": TOKEN}, max_redirects=0)

        def open_today(when):
            began = time.perf_counter()
            page.goto("/")
            page.locator(".plan tbody tr").last.wait_for()
            took = time.perf_counter() - began
            print(f"  Today opens in Chromium {when}: {took:.2f} s (target: under 1 s)", flush=True)

        began = time.perf_counter()
        open_today("just after a restart")
        time.sleep(2)
        open_today("while its prediction is worked out")
        page.get_by_text("should end").wait_for(timeout=120_000)
        print(f"  Its prediction is on the page after {time.perf_counter() - began:.1f} s")
        open_today("from then on")
        (server := psutil.Process(web.pid)).cpu_percent()
        page.wait_for_timeout(WATCHED_S * 1000)
        print(f"  Keeping it open for {WATCHED_S} s takes the server {server.cpu_percent():.1f}% of a core", flush=True)


def timed(cluster, *options):
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command, env = [BIN / "jobnet", "plan", *options], clean_environment(**cluster.env)
    printed = subprocess.run(command, cwd=cluster.folder, env=env, check=True, capture_output=True).stdout
    took, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  With {options[0]}: {took:.1f} s (target: under 15 s), {cpu:.1f} s of CPU", flush=True)
    return printed


def random_estate(seed):
    """Hosts, and jobnets that compete for them and wait for each other. No job has an `estimate`."""
    random, jobnets = Random(seed), []
    hosts = {"a": {"max_running": random.randint(2, 3), "classes": {"x": {"max_running": 1}}}, "b": {"max_running": 2}}
    for number in range(random.randint(4, 5)):
        jobs = {}
        if number and random.random() < 0.5:
            jobs["other"] = {"wait_for": {"jobnet": f"net{random.randrange(number)}"}}
        if random.random() < 0.3:
            jobs["yesterday"] = {"wait_for": {"jobnet": f"net{number}", "date": "previous"}}
        waits = list(jobs)
        for index in range(random.randint(3, 5)):
            job = {"command": f"sleep {random.uniform(1.5, 5):.2f}", "exec_agent": random.choice(["a", "a!x", "b"])}
            job["after"] = [random.choice(list(jobs)[len(waits) :])] if index and random.random() < 0.6 else waits
            jobs[f"j{index}"] = job | ({"uses": "db"} if random.random() < 0.2 else {})
        jobnets.append({"name": f"net{number}", "jobs": jobs})
    return hosts, jobnets, [0, *(random.randint(1, 10) for _ in jobnets[1:])]


def start(cluster, seed):
    return cluster.start(random_estate(seed)[0], config={"resources": {"db": 1}})


def errors_of(cluster, seed):
    """Yesterday gives the history. Today is predicted before its first tick, and again while it runs.

    Returns, for each prediction, the error in the estate's end and that in each run's, as shares of the estate's time.
    """
    (_, jobnets, delays), today = random_estate(seed), datetime.datetime.now(ZONE).date()
    for run in [cluster.client.submit(cluster.write(own), date=today - datetime.timedelta(1)) for own in jobnets]:
        assert cluster.client.wait(run).ended_well
    first = int(time.time()) + LEAD_S
    crons = (f"{datetime.datetime.fromtimestamp(first + delay, ZONE):%S %M %H} * * *" for delay in delays)
    deploy(cluster, [own | {"schedule": {"cron": next(crons), "timezone": ZONE.key}} for own in jobnets])
    plans = [plan_date(cluster.client, today)]
    assert time.time() < first, "The machine is too busy."
    time.sleep(first + 7.5 - time.time())
    plans.append(plan_date(cluster.client, today))
    time.sleep(max(0, first + max(delays) + 1 - time.time()))
    runs = [run for run in cluster.client.runs() if str(run.date) == str(today)]
    real = {run.name: cluster.client.wait(run.id).ended_at.timestamp() for run in runs}
    length = max(real.values()) - first
    return [
        (
            abs(plan.ends_at.timestamp() - max(real.values())) / length,
            [abs(run.ends_at.timestamp() - real[run.name]) / length for run in plan.runs],
        )
        for plan in plans
    ]


def compare_with_real_estates():
    with ExitStack() as stack, ThreadPoolExecutor(len(SEEDS)) as pool:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jn-"))) for _ in SEEDS]
        clusters = [start(stack.enter_context(closing(Cluster(folders[seed]))), seed) for seed in SEEDS]
        found = list(pool.map(errors_of, clusters, SEEDS))
    print(f"{len(SEEDS)} random estates on real agents. Errors are shares of the time from first tick to last end.")
    for when, errors in zip(("Before the first tick", "While they run"), zip(*found, strict=True), strict=True):
        ends, runs = [end for end, _ in errors], [error for _, own in errors for error in own]
        print(
            f"  {when}: the estate's end, median {statistics.median(ends):.1%}, worst {max(ends):.1%}; "
            f"each of {len(runs)} runs, median {statistics.median(runs):.1%}, worst {max(runs):.1%} (target: within 5%)"
        )


def main():
    time_at_scale()
    compare_with_real_estates()


if __name__ == "__main__":
    main()
