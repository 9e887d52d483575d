"""Notices, from a real manager to real servers."""

import json
from contextlib import closing

import psutil
import pytest
from redis.exceptions import NoPermissionError

from tests.support.endpoints import SECRET, MailServer
from tests.support.logins import ADMIN_PASSWORD, connect, login
from tests.support.waiting import eventually

FAILING = {"load": {"command": "exit 3"}}


def notes(cluster, run):
    return [entry.note for entry in cluster.client.history(run) if getattr(entry, "action", "") == "notify"]


def worker_of(manager):
    [worker] = eventually(lambda: [child for child in psutil.Process(manager.pid).children() if is_running(child)])
    return worker


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_webhook_and_a_mailbox_hear_of_a_failure_while_the_run_goes_on(cluster, hook):
    with closing(MailServer()) as mail:
        channels = {"ops": hook.url, "mail": mail.url}
        cluster.start(
            config={"channels": channels, "notify": [{"channel": "mail", "on": "failed"}, {"channel": "ops"}]}
        )
        jobs = {
            "<b>load<b": {"command": "exit 3"},
            "second": {"after": "<b>load<b", "when": "failed", "command": "exit 4"},
            "slow": {"command": cluster.witness.command("gate")},
        }
        run = cluster.submit(jobs, name="夜間", notify={"channel": "ops", "on": ["failed", "ended"]})
        [failed] = hook.await_notices(1)
        [letter] = eventually(lambda: mail.received)
    assert not cluster.client.summary(run).has_ended
    assert failed["title"] == letter["Subject"] == "jobnet: 夜間: <b>load<b failed"
    lines = failed["message"].splitlines()
    assert lines[0].startswith(f"Run: {run} (夜間 for ")
    assert lines[1:3] == ["Job: <b>load<b", "Host: agent1"]
    assert lines[3].startswith("Reason: ") and "3" in lines[3]
    assert lines[4] == f"Next: jobnet why {run} '<b>load<b'"
    assert (letter.get_content_type(), letter.get_content().splitlines()) == ("text/plain", lines)

    cluster.witness.open()
    titles = [notice["title"] for notice in hook.await_notices(3)]
    assert titles == [failed["title"], "jobnet: 夜間: second failed", "jobnet: 夜間 ended failed"]
    eventually(lambda: len([note for note in notes(cluster, run) if 'was delivered to "ops"' in note]) == 3)
    assert sum('was delivered to "mail"' in note for note in notes(cluster, run)) >= 1


def test_a_channel_that_answers_500_twice_still_gets_its_notice_and_leaves_no_keys(cluster, hook):
    hook.statuses = [500, 500]
    cluster.start(config={"channels": {"ops": hook.url}})
    run = cluster.submit(FAILING, notify={"channel": "ops"})
    eventually(lambda: len(notes(cluster, run)) == 2)
    assert (len(hook.tries), len(hook.received)) == (3, 1)
    assert notes(cluster, run) == [
        'The `failed` notice was not delivered to "ops": it answered with status 500. It is tried again.',
        'The `failed` notice was delivered to "ops" at try 3.',
    ]
    redis = cluster.redis.client
    eventually(lambda: not redis.xlen("jobnet:notices") and not redis.exists("jobnet:notices:tries"))


def test_a_channel_that_hangs_delays_no_job(cluster, hook):
    hook.answering.clear()
    cluster.start(config={"channels": {"ops": hook.url}})
    jobs = {"slow": {"command": cluster.witness.command("gate")}, "next": {"after": "slow", "command": "true"}}
    run = cluster.submit(jobs, deadline="0.1s", notify={"channel": "ops"})
    eventually(lambda: hook.tries)
    cluster.witness.open()
    assert cluster.wait(run).ended_well
    assert [notice["title"] for notice in hook.tries] == ["jobnet: jobnet is late"]
    assert not notes(cluster, run)


def test_a_channel_that_hangs_holds_up_no_other(cluster, hook, other_hook):
    hook.answering.clear()
    channels = {"dead": hook.url, "well": other_hook.url}
    cluster.start(config={"channels": channels, "notify": [{"channel": name} for name in channels]})
    runs = [cluster.submit(FAILING) for _ in range(4)]
    other_hook.await_notices(4)
    eventually(lambda: hook.tries)
    assert len(hook.tries) == 1
    assert not any("not delivered" in note for run in runs for note in notes(cluster, run))


def test_a_mailbox_gets_one_copy_although_another_recipient_is_refused(cluster):
    with closing(MailServer()) as mail:
        mail.unknown = {"gone@example.com"}
        cluster.start(config={"channels": {"mail": mail.url.replace("to=", "to=gone@example.com,")}})
        run = cluster.submit(FAILING, notify={"channel": "mail"})
        eventually(lambda: notes(cluster, run))
        worker_of(cluster.manager).kill()
        mail.unknown = set()
        eventually(lambda: "was delivered" in notes(cluster, run)[-1])
    assert [letter["To"] for letter in mail.received] == ["ops@example.com", "gone@example.com"]


def test_a_full_broker_still_sends_notices(cluster, hook):
    hook.statuses = [500]
    cluster.start(config={"channels": {"ops": hook.url}})
    run = cluster.submit({"load": {"command": f"{cluster.witness.command('gate')}; exit 3"}}, notify={"channel": "ops"})
    cluster.await_state(run, "load", "running")
    cluster.redis.client.config_set("maxmemory", 1)
    cluster.witness.open()
    assert hook.await_notices(1)[0]["title"] == "jobnet: jobnet: load failed"
    assert "was delivered" in cluster.client.operations.cluster.send_test_notice("ops")
    cluster.redis.client.config_set("maxmemory", 0)


def test_a_notice_survives_the_crash_of_its_worker_and_then_of_its_manager(cluster, hook):
    hook.answering.clear()
    cluster.start(config={"channels": {"ops": hook.url}})
    run = cluster.submit(FAILING, notify={"channel": "ops"})
    eventually(lambda: hook.tries)
    worker_of(cluster.manager).kill()
    eventually(lambda: len(hook.tries) >= 2)

    worker = worker_of(cluster.manager)
    cluster.manager.kill()
    eventually(lambda: not is_running(worker))
    hook.answering.set()
    cluster.manager.start()
    assert run in hook.await_notices(1)[0]["message"]

    worker = worker_of(cluster.manager)
    cluster.manager.stop()
    assert not is_running(worker)


def test_an_undelivered_notice_shows_in_history_and_its_url_shows_nowhere(cluster, hook, other_hook):
    hook.status = 403
    cluster.start(config={"channels": {"ops": hook.url, "chat": other_hook.url}})
    run = cluster.submit(FAILING, notify=[{"channel": "ops"}, {"channel": "chat"}])
    other_hook.await_notices(1)
    eventually(lambda: len(hook.tries) >= 2)
    history = cluster.jobnet("history", run).stdout
    assert 'was not delivered to "ops": it answered with status 403' in history

    good, bad, unknown = (cluster.jobnet("notify", "test", name, "--json") for name in ("chat", "ops", hook.url))
    assert (good.returncode, bad.returncode, unknown.returncode) == (0, 1, 2)
    assert json.loads(good.stdout)["channel"] == "chat"
    assert other_hook.received[-1]["title"] == "jobnet: test notice"
    assert "status 403" in bad.stderr

    stored = b"".join(path.read_bytes() for path in cluster.redis.folder.rglob("*.aof"))
    assert b"Next: jobnet why" in stored
    shown = [history, bad.stderr, unknown.stderr, cluster.manager.log, *worker_of(cluster.manager).cmdline()]
    assert SECRET not in stored.decode(errors="replace") + "".join(shown)


def test_a_hosts_login_reaches_neither_the_notices_nor_the_workers_keys(make_cluster, hook):
    cluster = make_cluster(tcp=True, password=ADMIN_PASSWORD)
    cluster.start_manager(config={"channels": {"ops": hook.url}})
    with connect(login(cluster, "agent1")) as host:
        for key in ["jobnet:notices", "jobnet:notices:tries", "jobnet:notices:digests"]:
            with pytest.raises(NoPermissionError, match="key"):
                host.hset(key, "data", "x")


def test_without_channels_there_is_no_worker_and_history_says_that_nothing_was_delivered(cluster):
    run = cluster.submit(FAILING, notify={"channel": "ops"})
    cluster.start()
    cluster.wait(run)
    [note] = notes(cluster, run)
    assert 'was not delivered: the manager defines no channel "ops"' in note
    assert not psutil.Process(cluster.manager.pid).children()
