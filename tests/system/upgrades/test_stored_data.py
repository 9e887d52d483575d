"""What any release has stored still opens, whole, and its work goes on."""

import sqlite3
from contextlib import closing

import pytest

from jobnet.broker.keys import FORMAT_VERSION, RunKey
from jobnet.client.schedules import Schedules
from jobnet.client.tokens import Tokens
from jobnet.errors import NotFound
from jobnet_agent.service.output_server import read_piece
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import Journal
from tests.support.waiting import eventually
from tests.system.upgrades.capture import (
    ARCHIVE,
    CONFINED,
    FORGOTTEN,
    HOST,
    INCOMING,
    MANAGER,
    PURGED,
    TOKEN,
    as_holder_of,
    read_sample,
    restore_broker,
)


def restore(cluster, sample):
    restore_broker(cluster, sample)
    state = cluster.folder / "agent1"
    for name, text in sample["files"].items():
        (state / name).parent.mkdir(parents=True, exist_ok=True)
        (state / name).write_text(text)
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        journal.executescript("\n".join(sample["journal"]))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_cluster_opens_and_carries_on(cluster, version):
    restore(cluster, read_sample(version))
    cluster.start({"agent1": HOST}, "--keep", "3650d", config=MANAGER)
    client = cluster.client
    ids = {run.name: run.id for run in client.runs()}
    ended, live = ids["ended"], ids["live"]
    eventually(lambda: cluster.redis.client.exists(RunKey.PACKED.of(ended)))

    assert list(cluster.states(ended).values()) == ["succeeded", "succeeded", "succeeded", "skipped"]
    history = client.history(ended)
    assert [entry.exit_code for entry in history if getattr(entry, "path", "") == "store[02]"] == [1, 1]
    assert (history[-1].by, history[-1].note) == ("operator", "Closed for the day.")
    assert client.submit(cluster.write({"name": "ended", "jobs": {"other": {"command": "true"}}}), key="ended") == ended
    client.rerun(ended)
    assert cluster.wait(ended).state == "succeeded"
    assert (cluster.folder / "total").read_text() == "12\n"

    assert client.host("agent1").classes["one"].max_running == 0
    client.limit("agent1", "one", reset=True)
    client.release(live, "held")
    assert cluster.wait(live).state == "succeeded"
    assert (cluster.folder / "waited").read_text() == "east\n"

    schedules = Schedules(client)
    assert schedules.get("scheduled").paused
    assert cluster.wait(schedules.run("scheduled", date="2026-01-30")).state == "succeeded"

    agent = cluster.agents["agent1"]
    with closing(Journal(agent.state_dir / "journal.sqlite")) as journal:
        assert journal.end_of(f"{ended}/store[02]#2").event.exit_code == 1
    assert read_piece(StateFolder(agent.state_dir), f"{ended}/count#1", 0).data == b"counted\n"


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_shells_usage_cut_output_dropped_tails_and_purges_keep_their_meaning(cluster, version):
    restore(cluster, read_sample(version))
    client = cluster.start({"agent1": HOST}, config=MANAGER).client
    [long] = (run.id for run in client.runs() if run.name == "long")

    output = eventually(lambda: client.logs(long, "prints"))  # Empty until the agent listens for readers.
    assert output.startswith(b"1\n2\n") and output.endswith(b"\n5000\n") and b"\n2500\n" not in output
    assert client.operations.output.tail_was_dropped(long, "prints", 1)
    assert client.operations.records.units(long, [1])[0].max_rss_bytes

    for path in ("script", "strict"):
        client.release(long, path)
    cluster.wait(long)
    assert cluster.states(long) == {"prints": "succeeded", "script": "succeeded", "strict": "failed"}
    assert int((cluster.folder / "niceness").read_text()) >= 5

    with pytest.raises(NotFound, match="was purged"):
        client.status(client.submit(cluster.write(PURGED), key="purged"))


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_versions_dates_and_changes_ahead_of_time_keep_their_meaning(cluster, version):
    restore(cluster, read_sample(version))
    client = cluster.start({"agent1": HOST}, config=MANAGER).client
    schedules = Schedules(client)
    shown = schedules.show("dated")
    assert (shown.project, shown.version, shown.vars) == ("sales", 2, {"STAGE": "prod"})

    backfill = schedules.backfill("dated", "2026-01-05", "2026-01-09")
    assert [left_out.date for left_out in backfill.left_out] == ["2026-01-05", "2026-01-06", "2026-01-07"]
    held, changed = (run.id for run in backfill.started)
    client.release(held)

    assert cluster.wait("awaiting@2026-01-09").state == "succeeded"
    assert cluster.states(changed) == {"load": "succeeded", "report": "bypassed"}
    client.rerun("dated@2026-01-06", all=True)
    cluster.wait("dated@2026-01-06")
    loaded = sorted((cluster.folder / "loaded").read_text().splitlines())
    assert loaded == ["corrected 2026-01-06", "prod 2026-01-08", "prod 2026-01-09"]


@pytest.mark.parametrize("version", range(3, FORMAT_VERSION + 1))
def test_lists_lines_watches_forgotten_runs_and_unmoved_starts_keep_their_meaning(cluster, version):
    restore(cluster, read_sample(version))
    client = cluster.start({"agent1": HOST}, config=MANAGER).client

    assert cluster.wait("cut-short").state == "lost" and not (cluster.folder / "begun").exists()

    (cluster.folder / "mended").touch()
    client.rerun("listed")
    attempts = {job.path: (job.state, job.attempt) for job in cluster.wait("listed").jobs}
    assert attempts == {"find": ("succeeded", 1), "load[a b]": ("succeeded", 1), "load[%5B到着%5D]": ("succeeded", 2)}

    client.limit("agent1", "queue", reset=True)
    cluster.wait("queued")
    assert (cluster.folder / "order").read_text().split() == ["raised", "high", "low", "agent1"]

    old, new = (Schedules(client).why("watching", f"{INCOMING}/{name}.csv") for name in ("old", "new"))
    assert (old.state, new.state, client.summary(new.run).file) == ("ignored", "started", f"{INCOMING}/new.csv")

    assert client.summary("forgotten").forgotten
    client.rerun("forgotten", file=cluster.write(FORGOTTEN))
    client.release("forgotten", "second")
    assert cluster.wait("forgotten").state == "succeeded"
    assert (cluster.folder / "remembered").read_text() == "second\n"


@pytest.mark.parametrize("version", range(3, FORMAT_VERSION + 1))
def test_tokens_the_audit_trail_and_secrets_keep_their_meaning(cluster, version):
    restore(cluster, read_sample(version))
    (cluster.folder / "password").write_text("open sesame\n")
    client = cluster.start({"agent1": HOST}, config=MANAGER).client

    assert [(own.name, bool(own.expires_at)) for own in Tokens(client).all()] == [("guest", True), ("shop-ci", False)]
    [run] = (limited := as_holder_of(TOKEN, client)).runs()
    assert limited.submit(cluster.write(CONFINED), key="confined") == run.id
    assert limited.status(run.id).job("job").reason == "not_allowed"
    assert [(entry.action, entry.target) for entry in client.audit(by="shop-ci")] == [("submit", run.id)]

    client.limit("agent1", "queue", reset=True)
    assert client.logs(cluster.wait("guarded").id, "job") == b"it is ***\n"


@pytest.mark.parametrize("version", range(3, FORMAT_VERSION + 1))
def test_an_archive_keeps_its_rows_and_takes_more(cluster, version):
    restore(cluster, sample := read_sample(version))
    (cluster.folder / ARCHIVE).parent.mkdir()
    with closing(sqlite3.connect(cluster.folder / ARCHIVE)) as archive:
        archive.executescript("\n".join(sample["archive"]))
        query = "SELECT name, path, attempt, attempts.state FROM attempts JOIN runs ON runs.id = run_id"
        before = archive.execute(query).fetchall()
        cluster.archives = True
        cluster.start({"agent1": HOST}, config=MANAGER).client.rerun("ended")

        new = [("cut-short", "begun", 1, "lost"), ("ended", "total", 1, "succeeded")]
        eventually(lambda: sorted(archive.execute(query)) == sorted(before + new))
    assert ("purged", "job", 1, "succeeded") in before
