"""What `why` says of clock times, skips and held runs, on a real cluster."""

import datetime

from tests.support.waiting import eventually
from tests.system.commands.test_why import why

DAILY = """
name: daily
overlap: queue
timezone: UTC
jobs:
  check: {hold: true, deadline: "06:00", command: true}
  send: {after: check, command: exit 1}
"""


def test_why_names_what_is_overdue_and_the_skip_that_stands(cluster):
    cluster.start()
    run = cluster.client.submit(cluster.write(DAILY), date=datetime.date(2020, 1, 1))
    eventually(lambda: cluster.client.summary(run).late)
    assert why(cluster, run).endswith("The run is late. Overdue: check.")
    assert why(cluster, run, "check").splitlines() == [
        "check: pending (past its deadline). check is held until `jobnet release`.",
        "To let it go: jobnet release RUN check",
        "Its deadline was 06:00 on 2020-01-01 (UTC).",
    ]
    cluster.client.skip(run, "send", note="Sent by hand.")
    assert "In its turn send is bypassed. Skipped by " in why(cluster, run, "send")
    cluster.client.release(run, "check")
    assert cluster.wait(run).state == "succeeded"
    assert why(cluster, run, "send").endswith("Sent by hand.\nTo run it after all: jobnet rerun RUN send")


def test_why_tells_of_a_time_to_come_and_of_a_held_run_ahead(cluster):
    cluster.start()
    jobs = {"a": {"command": "true", "not_before": "25:30"}}
    early = cluster.client.submit(cluster.write({"jobs": jobs, "timezone": "UTC"}), date=datetime.date(2099, 1, 1))
    expected = "a: pending. a does not start before 01:30 on 2099-01-02 (UTC).\nThat is in "
    eventually(lambda: why(cluster, early, "a").startswith(expected))

    file = cluster.write(DAILY + "hold: true")
    first, second = (cluster.client.submit(file, date=datetime.date(2099, 1, day)) for day in (1, 2))
    cluster.client.release(second, "")
    eventually(lambda: why(cluster, second).endswith(f"is held. To let it go: jobnet release {first}"))
