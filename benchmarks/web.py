"""How soon a run of 100,000 jobs opens in Chromium, how long a small request takes, and what 20 open pages cost."""

import asyncio
import re
import shutil
import statistics
import time
from contextlib import contextmanager
from html import unescape
from multiprocessing import get_context

import httpx
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.report import ROUNDS, cluster_of, fan_out, figure, heading, timed_run
from jobnet import Client
from tests.support.web_server import TOKEN, Web

JOBS, DISPATCHED, VIEWERS = 100_000, 10_000, 20


def time_opening():
    """The worst case for a page: the one failure is the last job, so all are read to find it."""
    with (
        cluster_of({"agent1": {"max_running": 0, "max_waiting": JOBS - 1}}) as cluster,
        sync_playwright() as playwright,
    ):
        web, run = Web(cluster), cluster.client.submit(cluster.write(fan_out(JOBS)))
        cluster.await_counts(run, waiting=JOBS - 1, failed_to_start=1)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=web.url)
        page.request.post("/sign-in", form={"token": TOKEN})
        began = time.perf_counter()
        page.goto(f"/runs/{run}")
        page.get_by_role("link", name=f"job[{JOBS}]").wait_for()
        opened = time.perf_counter() - began
        page.locator(".tl").wait_for()
        figure(f"A run of {JOBS:,} jobs opens in Chromium", f"{opened:.2f} s", "under 1 s", opened < 1)
        figure("  and its timeline has followed", f"{time.perf_counter() - began:.2f} s")


async def watch(http, address, longest_wait_s=4):
    """What the page's script does. Browsers run on other machines, so theirs is no cost to the cluster."""
    inner = {}
    try:
        while True:
            answer = (await http.get(address, headers={"Jobnet-Refresh": "due"})).raise_for_status()
            wanted = set(map(unescape, re.findall(r'data-live="([^"]+)"', answer.text)))
            for gone in inner.keys() - wanted:
                inner.pop(gone).cancel()
            inner |= {own: asyncio.create_task(watch(http, own, 60)) for own in wanted - inner.keys()}
            await asyncio.sleep(min(longest_wait_s, int(answer.headers["Jobnet-Wait-Ms"]) / 1000) + 0.1)
    finally:
        for task in inner.values():
            task.cancel()


def watch_the_next_run(web_url, broker_url, ready):
    """Four each on the hosts and the runs, eight on the run that is being timed, and four on jobs of it."""

    async def watch_all():
        client = Client(broker_url)
        async with httpx.AsyncClient(
            base_url=web_url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False
        ) as http:
            ready.set()
            while not (live := client.runs(state="running")):
                await asyncio.sleep(0.05)
            run = f"/runs/{live[0].id}"
            pages = ["/hosts", "/runs", run, run] * 4 + [f"{run}?path=job[{n}]" for n in (1, 100, 5000, DISPATCHED)]
            assert len(pages) == VIEWERS
            await asyncio.gather(*(watch(http, address) for address in pages))

    asyncio.run(watch_all())


@contextmanager
def viewers(web, cluster):
    context = get_context("spawn")
    ready = context.Event()
    process = context.Process(target=watch_the_next_run, args=(web.url, cluster.url, ready))
    process.start()
    try:
        assert ready.wait(60)
        yield
        assert process.is_alive(), "A page failed."
    finally:
        process.terminate()
        process.join()


def time_dispatch():
    alone, watched, shares = [], [], []
    with cluster_of({"agent1": {"max_running": 8}}) as cluster:
        web, file = Web(cluster), cluster.write(fan_out(DISPATCHED))
        web.api.get("/runs").raise_for_status()
        server = psutil.Process(web.pid)
        for _ in range(ROUNDS):
            alone.append(timed_run(cluster, file))
            with viewers(web, cluster):
                server.cpu_percent()
                watched.append(timed_run(cluster, file))
                shares.append(server.cpu_percent())
    slower = (statistics.median(watched) / statistics.median(alone) - 1) * 100
    for name, seconds in {"no page": alone, f"{VIEWERS} pages": watched}.items():
        figure(f"{DISPATCHED:,} jobs with {name} open", ", ".join(f"{one:.2f} s" for one in seconds))
    figure(f"{VIEWERS} open pages slow dispatch by", f"{slower:.1f}%", "under 10%", slower < 10)
    figure("  and the web server takes", f"{statistics.median(shares):.1f}% of a core")


def time_keep_alive():
    with cluster_of({"agent1": {}}) as cluster:
        api = Web(cluster).api
        took = [api.get("/api/hosts").raise_for_status().elapsed.total_seconds() * 1000 for _ in range(100)]
    median = statistics.median(took)
    figure("A request on a connection that is kept alive", f"{median:.1f} ms", "under 15 ms", median < 15)


def main():
    heading(f"Web page: dispatch is the median of {ROUNDS} interleaved rounds")
    time_opening()
    time_keep_alive()
    time_dispatch()


if __name__ == "__main__":
    main()
