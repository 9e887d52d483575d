"""What the leader does about the archive: its problems, and the runs that may leave the broker."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from pydantic import ValidationError

from jobnet.broker.keys import Key
from jobnet.broker.manager.leader import Leader, NotLeading
from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.archive import ArchiveReport, ArchiveStore
from jobnet.broker.stores.memory import Memory
from jobnet.broker.stores.purges import Purge, record_purge
from jobnet.files.manager_file import ManagerFile
from jobnet_manager.service.archive.database import Database
from jobnet_manager.service.archive.worker import Worker
from jobnet_manager.service.duties import early_expiry
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.purges import purge_runs
from tests.support.history import DAY_MS, copies, plan_of
from tests.support.postgresql import PASSWORD


@pytest.fixture
def history(on_sqlite):
    return on_sqlite


def kept(history):
    return {record.id for record in history.runs.newest_first()}


def do_at(history, duty, share):
    """With the broker this full."""
    for _ in range(6):
        history.context.memory = Memory(int(share * 10**9), 10**9)
        history.leader.commit(duty(history.context, history.broker.time()))


def expire_early(history, share=0.85):
    do_at(history, early_expiry.expire_runs_early.__wrapped__, share)
    return kept(history)


def run_days_ago(history, days, **how):
    history.now = history.broker.time() - days * DAY_MS
    history._pass(0)
    return history.run(plan_of(copies(1)), **how)


def break_archive(history):
    (history.cluster.folder / "archive.sqlite").write_text("This is no database." * 100)
    assert not history.work()


def stand_by(history, url):
    with pytest.raises(NotLeading):
        Leader(history.broker, "second").claim()
    if url:
        Worker(history.broker, Database(url, history.cluster.folder), "second").do_round(0)


def test_a_nearly_full_broker_drops_only_archived_runs_that_ended_well_over_7_days_ago(history):
    failed = {run_days_ago(history, 30, fails=lambda _: True) for _ in range(2)}
    old, recent = run_days_ago(history, 8, key="k"), run_days_ago(history, 6)
    history.work()
    unarchived = run_days_ago(history, 9)
    assert old in expire_early(history, 0.79)

    with patch.object(early_expiry, "_PAGE", 2):
        assert expire_early(history) == {*failed, recent, unarchived}
    assert history.redis.hget(Key.RUNS_BY_KEY, "k") == old.encode()
    assert list(history.problems()) == ["expired_early:runs"]


def test_nothing_expires_early_while_the_archive_is_unwritable_or_replaced(history):
    old = run_days_ago(history, 8)
    history.work()
    break_archive(history)
    assert expire_early(history) == {old}
    assert "file is not a database" in history.problems()["archive:away"]

    history.redis.set(Key.EXPIRED_THROUGH, 1)
    (history.cluster.folder / "archive.sqlite").unlink()
    history.work()
    assert expire_early(history) == {old} and list(history.problems()) == ["archive:replaced"]


def test_nothing_expires_early_while_managers_archives_differ(history):
    old = run_days_ago(history, 8)
    history.work()
    stand_by(history, "sqlite:///its-own.sqlite")
    assert expire_early(history) == {old}
    assert "second does not reach the same as history" in history.problems()["archive:differ"]

    stand_by(history, history.archive.url)
    assert not history.problems() and not expire_early(history)


def test_a_worker_that_hangs_and_a_standby_with_no_archive_are_found_by_their_silence(history):
    history.work()
    stand_by(history, None)
    assert not history.problems()
    store, long_ago = ArchiveStore(history.broker), history.broker.time() - 61_000
    assert store.reports().keys() == {"history", "second"}

    store.report("second", ArchiveReport(long_ago))
    assert list(history.problems()) == ["archive:differ"]
    assert "has not answered for 1m" in history.problems(61_000)["archive:away"]


def test_a_run_outlives_its_keep_until_it_is_archived_or_the_broker_needs_the_room(history):
    history.context.options = replace(history.context.options, keep_ms=0)
    first = history.failed_run()
    do_at(history, expire_runs, 0.5)
    assert kept(history) == {first}

    history.work()
    second = history.failed_run()
    do_at(history, expire_runs, 0.5)
    assert kept(history) == {second} and not history.problems()

    do_at(history, expire_runs, 0.85)
    assert not kept(history) and list(history.problems()) == ["archive:missed"]


def test_a_purge_waits_for_an_archive_that_works_and_tells_of_one_that_does_not(history):
    record_purge(history.broker, Purge("first", "ann", [run := history.failed_run()]))
    do_at(history, purge_runs, 0)
    assert kept(history) == {run}
    history.work()
    do_at(history, purge_runs, 0)
    assert not kept(history) and await_answer(history.broker, "first", 0).message == ""

    record_purge(history.broker, Purge("second", "ann", [run := history.failed_run()]))
    break_archive(history)
    do_at(history, purge_runs, 0)
    assert not kept(history) and f"never got {run}" in await_answer(history.broker, "second", 0).message
    assert "archive:missed" in history.problems()


def test_a_refused_login_is_told_without_its_password(history, postgresql):
    url = postgresql.new_database().replace(PASSWORD, "wr0ng%40word")
    assert not Worker(history.broker, Database(url, history.cluster.folder), "history").do_round(0)

    message = history.problems()["archive:away"]
    assert "password authentication failed" in message and "wr0ng" not in message


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:s3@cret@h/d",
        "postgresql://u:s3cret/d",
        "postgresql://u:${s3cret}@h/d",
        "mysql://u:s3cret@h/d",
        "sqlite://",
        "sqlite:///:memory:",
        "",
    ],
)
def test_a_url_that_cannot_be_an_archive_is_refused_unquoted(url):
    with pytest.raises(ValidationError) as refusal:
        ManagerFile.model_validate({"archive": url})
    assert "s3" not in refusal.value.errors()[0]["msg"]
