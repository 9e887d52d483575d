"""The live view, on a terminal and frame by frame."""

import re

from rich.cells import cell_len

from jobnet_manager.ui.terminal.live_view import NO_MANAGER, live_view
from tests.support.command import on_terminal


def frame(cluster, run, width, height):
    lines = [line.plain for line in live_view(cluster.client, cluster.client.summary(run), width, height)]
    assert len(lines) <= height
    assert max(map(cell_len, lines)) <= width
    return "\n".join(lines)


def test_a_terminal_shows_progress_and_each_limit_as_the_run_goes(cluster):
    cluster.start({"agent1": {"classes": {"class1": {"max_running": 10, "max_waiting": 5}}}})
    run = cluster.submit_gated(16, "!class1")
    cluster.await_counts(run, running=10, waiting=5, failed_to_start=1)

    shown = b""
    for written in on_terminal("wait", run, env=cluster.env):
        if b"5/5" in (shown := shown + written):
            cluster.witness.open()

    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", shown.decode())
    assert re.search(r" 1/16.*agent1 +online +\S+ +10/26 .*!class1 +█{10} +10/10 +█{10} +5/5.* 16/16", text, re.DOTALL)
    assert "job[16] failed to start" in text


def test_a_large_run_fits_any_terminal_and_shows_what_needs_attention(cluster):
    idle = {f"idle{n}": {} for n in range(30)}
    cluster.start({"agent1": {"classes": idle | {"db": {"max_running": 1}}}})
    stuck = {"exec_agent": "!db", "command": cluster.witness.command("gate")}
    units = {f"later{n}": {"after": "集計", "command": "true"} for n in range(300)}
    units |= {"集計": stuck | {"for_each": "1..2000"}, "bad": {"command": "exit 3"}}
    run = cluster.submit(units)
    cluster.await_counts(run, running=1, waiting=1999, failed=1, pending=300)

    for width, height in (120, 30), (80, 23), (44, 14):
        shown = frame(cluster, run, width, height)
        for wanted in "1/2,301", "bad +✗ failed", "集計 +● running", r"!db .*1/1 .*1,999/100,000", r"… and \d+ more":
            assert re.search(wanted, shown), shown
    assert frame(cluster, run, 10, 3)

    cluster.manager.stop()
    assert NO_MANAGER in frame(cluster, run, 80, 23)
