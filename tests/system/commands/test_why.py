"""`why`, word for word, but for run ids and spans of time."""

import datetime
import os
import re
import signal
from inspect import cleandoc

import msgspec

from jobnet.broker.keys import HostKey, Key
from jobnet.model.pauses import Pauses
from tests.support.waiting import eventually

NIGHT = """
name: night
jobs:
  load:
    jobs:
      extract: {command: echo reading; echo "disk full" >&2; exit 3}
      sum: {after: extract, command: true}
  report: {after: load, command: true}
  slot: {for_each: 1..4, exec_agent: "!db", command: sleep 600, timeout: 1h}
  after_slot: {after: slot, hold: true, command: true}
  flaky: {command: echo refused; false, retry: {times: 3, delay: 1h}}
  after_flaky: {after: flaky, command: true}
  paced: {for_each: 1..2, max_parallel: 1, command: sleep 600}
  arrival: {wait_for: {file: /in/never.csv}}
  upstream: {wait_for: {jobnet: close}, timeout: 2h}
  far: {exec_agent: mars, command: true}
  odd: {command: exit 1, exit_codes: {warning: 1}}
  repair: {after: odd, when: failed, command: true}
"""

FAILURE = """
Look at load/extract: failed on agent1 T ago. Exited with code 3.
Its last line: disk full
All its output: jobnet logs RUN load/extract
To go on from here: jobnet rerun RUN"""

ANSWERS = {
    "load": "load: failed T ago. Jobs: 1 failed, 1 skipped." + FAILURE,
    "report": "report: skipped T ago. Not run, because load failed." + FAILURE,
    "slot[1]": """
        slot[1]: running on agent1!db for T.
        To watch it: jobnet logs RUN 'slot[1]' --follow
        It times out in T.""",
    "slot[3]": """
        slot[3]: waiting on agent1!db for T. agent1!db has 1 of 1 running. It starts in its turn, or sooner if \
max_running is raised.
        It is number 2 in line in class db.
        The slots are held by slot[1].
        To start more: jobnet limit agent1 --class db --max-running 2""",
    "slot[4]": """
        slot[4]: failed_to_start on agent1!db T ago. agent1!db has 1 of 1 running and 2 of 2 waiting. Raise its \
max_waiting, or send fewer jobs at once.
        To make room: jobnet limit agent1 --class db --max-waiting 3
        To go on from here: jobnet rerun RUN""",
    "after_slot": """
        after_slot: pending. after_slot is held until `jobnet release`.
        To let it go: jobnet release RUN after_slot""",
    "after_flaky": """
        after_flaky: pending. Waits for flaky.
        Look at flaky: pending. Waits for retry 1 of 3, as attempt 1 failed.
        Its next attempt is due in T.
        Its last line: refused
        All its output: jobnet logs RUN flaky""",
    "paced[2]": """
        paced[2]: pending. Waits for its turn: paced has max_parallel 1.
        The places are held by paced[1].""",
    "arrival": """
        arrival: running on agent1 for T. Waits for /in/never.csv to exist on agent1 and stop growing.
        To go on without waiting, kill this job, mark it succeeded, and rerun.""",
    "upstream": """
        upstream: running for T. Waits for a run of close for 2027-03-31 to end well.
        It times out in T.
        None has been submitted.
        To go on without waiting, kill this job, mark it succeeded, and rerun.""",
    "far": "far: sent to mars for T. No agent has ever served mars. Check the name, or start jobnet-agent there.",
    "odd": "odd: warning on agent1 T ago. Exited with code 1, which is a warning.",
    "repair": "repair: skipped T ago. Not needed: it runs only when a unit in its `after` fails.",
}


def why(cluster, run, path=""):
    return re.sub(r"\b(\d[\d.]*[hms])+\b", "T", "\n".join(cluster.client.why(run, path)).replace(run, "RUN"))


def test_why_names_the_cause_and_what_to_type(cluster):
    cluster.start({"agent1": {"classes": {"db": {"max_running": 1, "max_waiting": 2}}}})
    run = cluster.client.submit(cluster.write(NIGHT), date=datetime.date(2027, 3, 31))
    cluster.await_counts(
        run, pending=4, sent=1, waiting=2, running=4, warning=1, failed=1, failed_to_start=1, skipped=3
    )
    assert {path: why(cluster, run, path) for path in ANSWERS} == {path: cleandoc(t) for path, t in ANSWERS.items()}
    assert why(cluster, run).endswith(FAILURE)

    cluster.client.mark(run, "load/extract", "succeeded", "Copied by hand")
    assert why(cluster, run, "report").endswith("Nothing keeps it back any more. To go on from here: jobnet rerun RUN")
    cluster.agents["agent1"].stop()
    cluster.manager.stop()
    eventually(lambda: not cluster.client.manager())
    assert why(cluster, run, "paced[1]").splitlines()[1:] == [
        "agent1 is offline, so it may have ended unreported. Start jobnet-agent there.",
        "No manager is up, so states are out of date and nothing is sent. Start one: jobnet manager",
    ]


def test_why_looks_past_units_that_have_ended(cluster):
    cluster.start()
    jobs = {"a": {"command": "sleep 600"}, "b": {"after": "a", "command": "true"}}
    run = cluster.submit(jobs | {"tidy": {"after": "b", "when": "always", "command": "true"}})
    cluster.await_state(run, "a", "running")
    cluster.client.kill(run, "b")
    assert why(cluster, run, "tidy").startswith("tidy: pending. Waits for a, further upstream.\nLook at a: ")

    [shell] = eventually(lambda: [entry for entry in cluster.client.history(run) if getattr(entry, "pid", None)])
    cluster.agents["agent1"].keeper.kill()
    os.killpg(shell.pid, signal.SIGKILL)
    cluster.wait(run)
    lines = why(cluster, run, "tidy").splitlines()
    assert lines[0] == "tidy: skipped T ago. Not run, because a is lost."
    assert lines[1].startswith("Look at a: lost on agent1 T ago.")
    assert lines[-2:] == [
        "If it did its work: jobnet mark RUN a succeeded --note 'what you found'",
        "If it is safe to run again: jobnet rerun RUN a --force",
    ]


def test_a_run_waits_for_a_job_lost_with_its_host_and_why_names_the_ways_out(cluster):
    cluster.start(None, "--host-timeout", "2s")
    jobs = {"job": {"command": cluster.witness.command("gate")}}
    first, second, third = (cluster.submit(jobs, name="often", overlap="queue") for _ in range(3))
    eventually(lambda: [entry for entry in cluster.client.history(first) if getattr(entry, "pid", None)])
    cluster.agents["agent1"].stop()
    assert cluster.wait(first).state == "lost"
    eventually(lambda: "lost job" in (cluster.client.summary(second).message or ""))
    assert re.sub(r"pid \d+", "pid P", why(cluster, second, "job")).replace(first, "OLD") == cleandoc("""
        job: pending. Queued behind run OLD, whose lost job may still run (overlap: queue).
        Look at often: pending. Queued behind run OLD, whose lost job may still run (overlap: queue).
        job of run OLD was lost with agent1, and may still be running there.
        To get its result, start jobnet-agent on agent1.
        Its process was pid P.
        If it did its work: jobnet mark OLD job succeeded --note 'what you found'
        If it is safe to run again: jobnet rerun OLD job --force
        If the host is gone for good: jobnet retire agent1""")
    assert why(cluster, third).endswith("jobnet retire agent1\nIt is number 2 in the queue.")

    cluster.witness.open("gate")
    cluster.agents["agent1"].start()
    assert cluster.wait(third).ended_well
    assert cluster.client.status(first).job("job").ended_at <= cluster.client.status(second).started_at


def test_why_tells_of_trouble_of_a_pause_and_of_a_run_set_aside(cluster):
    cluster.start().agents["agent1"].stop()
    run = cluster.submit({"wait": {"wait_for": {"jobnet": "other"}, "timeout": "1h"}, "far": {"command": "true"}})
    cluster.await_counts(run, running=1, sent=1)
    cluster.manager.stop()
    cluster.redis.client.hset(HostKey.AGENT.of("agent1"), "trouble", "Its disk is full.")
    assert "agent1 cannot start jobs, so this one waits. Its disk is full." in why(cluster, run, "far")
    cluster.redis.client.set(Key.PAUSES, msgspec.json.encode(Pauses(since=1)))
    assert "The cluster is paused. It starts in its turn after `jobnet resume`." in why(cluster, run, "far")
    assert "Its timeout stands still until `jobnet resume`." in why(cluster, run, "wait")

    record = msgspec.structs.replace(cluster.client.operations.records.run(run), set_aside="KeyError: 7")
    cluster.redis.client.hset(Key.RUNS, run, msgspec.json.encode(record))
    assert cluster.client.status(run).job("far").message.startswith("The run is set aside")
    assert why(cluster, run).splitlines()[1:] == [
        "The manager set the run aside because of this fault: KeyError: 7",
        "To end it and its jobs: jobnet kill RUN",
    ]
