import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobnet.errors import BrokerAway
from jobnet_manager.ui.web import sharing
from jobnet_manager.ui.web.sharing import SharedRenderings


def run(coroutine):
    """The browser tests may have left their own event loop in this thread."""
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, coroutine).result()


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_viewers_share_one_rendering_which_is_kept_longer_the_more_it_costs(monkeypatch):
    clock, cpu, renderings = Clock(), Clock(), []
    monkeypatch.setattr(sharing.time, "thread_time", cpu)
    shared = SharedRenderings(clock)

    def view(key, cost_s):
        def render():
            cpu.now += cost_s
            renderings.append(key)
            return f"{key} at {clock.now:g}"

        return shared.get(key, render)

    async def watch():
        assert set(await asyncio.gather(*(view("small", 0.001) for _ in range(20)))) == {("small at 0", 1)}
        assert await view("large", 0.4) == ("large at 0", pytest.approx(20))
        clock.now = 1
        assert [(await view(key, 0))[0] for key in ("small", "large")] == ["small at 1", "large at 0"]

    run(watch())
    assert renderings == ["small", "large", "small"]


def test_a_failed_rendering_is_not_kept():
    shared = SharedRenderings(Clock())

    def fail():
        raise BrokerAway

    async def watch():
        with pytest.raises(BrokerAway):
            await shared.get("page", fail)
        assert (await shared.get("page", lambda: "back"))[0] == "back"

    run(watch())
