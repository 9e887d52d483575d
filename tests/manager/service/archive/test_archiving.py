"""What goes to the archive, and that it goes there once."""

import re
from contextlib import suppress
from unittest.mock import Mock, patch

import msgspec
import pytest

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import store_changes
from jobnet.broker.stores.archive import ArchiveStore
from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.messages import Ended
from jobnet.model.records import Action
from jobnet.model.states import Reason, State
from jobnet_manager.service.archive import tables
from jobnet_manager.service.archive.archivist import Archivist
from jobnet_manager.service.archive.database import Batch
from jobnet_manager.service.duties.packing import pack_runs
from jobnet_manager.service.set_aside import set_aside
from jobnet_manager.service.storing import store
from tests.support.history import copies, plan_of
from tests.support.processes import CHECKOUT

ATTEMPTS = "SELECT path, attempt, state FROM attempts ORDER BY path, attempt"
FIRST_GO = [("job[1]", 1, "succeeded"), ("job[2]", 1, "failed"), ("job[3]", 1, "succeeded")]


def change(history, run, **fields):
    store_changes(commit := Commit(), msgspec.structs.replace(history.runs.get(run), **fields), {})
    history.leader.commit(commit)


def backup(history):
    """Returns the function that restores the broker."""
    saved = {key: history.redis.dump(key) for key in history.redis.scan_iter() if key != Key.LEADER.encode()}

    def restore():
        history.redis.delete(*set(history.redis.keys()) - {Key.LEADER.encode()})
        for key, value in saved.items():
            history.redis.restore(key, 0, value)

    return restore


def test_a_run_goes_in_once_and_again_after_a_rerun_and_a_notice(history, archive):
    run = history.failed_run()
    history.do(pack_runs)
    assert history.work() and history.work()
    assert archive.sql("SELECT id, name, state, jobs, incomplete FROM runs") == [(run, "night", "failed", 3, None)]
    assert archive.sql(ATTEMPTS) == FIRST_GO

    history.order(run, "rerun")
    history.work()
    for _ in range(2):
        NoticeStore(history.broker).remark(run, Action(history.now, "manager", "notify", note="Told ops."))
        history.work()

    assert archive.sql("SELECT state FROM runs") == [("succeeded",)]
    assert archive.sql(ATTEMPTS) == sorted([*FIRST_GO, ("job[2]", 2, "succeeded")])
    assert archive.sql('SELECT "by", action, target, detail FROM actions ORDER BY action') == [
        *[("manager", "notify", run, "Told ops.")] * 2,
        ("ann", "rerun", run, None),
        ("operator", "submit", run, None),
    ]
    assert not history.redis.exists(Key.RUNS_TO_ARCHIVE)


def test_a_mark_changes_the_run_and_leaves_what_the_attempt_reported(history, archive):
    run = history.failed_run()
    history.work()
    history.order(run, "mark", "job[2]", state=State.SUCCEEDED, note="Loaded by hand")
    history.work()

    assert archive.sql("SELECT state FROM runs") == [("succeeded",)]
    assert archive.sql(ATTEMPTS) == FIRST_GO
    marks = archive.sql("SELECT action, target, detail FROM actions WHERE action != 'submit'")
    assert marks == [("mark succeeded", f"{run} job[2]", "Loaded by hand")]


def test_a_late_result_replaces_its_lost_attempt(history, archive):
    def lose(host, attempt, *_):
        history.engine.observe(host, Ended(attempt, "lost", Reason.HOST_UNREACHABLE), history.now)

    with patch.object(history, "_play_attempt", lose):
        run = history.run(plan_of(copies(1)))
    history.work()
    assert archive.sql(ATTEMPTS) == [("job[1]", 1, "lost")]

    history.engine.observe("agent1", Ended(f"{run}/job[1]#1", exit_code=0, pid=7, ran_ms=1500), history.now)
    store(history.engine.advance(), commit := Commit(), 10**9)
    history.leader.commit(commit)
    history.work()

    assert archive.sql("SELECT state, late, exit_code FROM attempts") == [("succeeded", True, 0)]
    assert archive.sql("SELECT state FROM runs") == [(history.runs.get(run).state,)]


def test_a_job_that_twice_fails_before_it_is_sent_has_two_rows(on_sqlite):
    run = on_sqlite.run(plan_of({"job": {"command": "true", "uses": "unknown"}}))
    on_sqlite.work()
    on_sqlite._pass(1000)
    on_sqlite.order(run, "rerun")
    on_sqlite.work()

    assert on_sqlite.archive.sql("SELECT reason FROM attempts") == [("unknown_resource",)] * 2


def test_runs_from_before_the_archive_go_in_and_live_ones_wait(on_sqlite):
    ended, _ = on_sqlite.failed_run(), on_sqlite.run(plan_of(copies(1, hold=True)))
    on_sqlite.redis.delete(Key.RUNS_TO_ARCHIVE)
    assert ArchiveStore(on_sqlite.broker).unarchived([ended]) == {ended}

    on_sqlite.work()

    assert on_sqlite.archive.sql("SELECT id FROM runs") == [(ended,)]
    assert not on_sqlite.redis.exists(Key.RUNS_TO_ARCHIVE) and not on_sqlite.problems()


def test_any_text_is_stored_as_text(history, archive):
    run = history.failed_run()
    change(history, run, file=b"/in/caf\xe9.csv", message="a\0b'); DROP TABLE runs; -- %s 日本")
    history.work()

    assert archive.sql("SELECT file, message FROM runs") == [
        ("/in/caf\\xe9.csv", "a\\x00b'); DROP TABLE runs; -- %s 日本")
    ]


def test_runs_that_are_set_aside_or_damaged_go_in_as_far_as_they_can(history, archive):
    held, damaged, garbage, sound = history.run(plan_of(copies(1, hold=True))), *(history.failed_run() for _ in "123")
    set_aside(commit := Commit(), history.runs.get(held), "IndexError")
    history.leader.commit(commit)
    history.redis.hset(RunKey.UNITS.of(damaged), 2, "{")
    history.redis.hset(Key.RUNS, garbage, "{")
    history.work()

    why = dict(archive.sql("SELECT id, incomplete FROM runs"))
    assert why[held] == "It was set aside: IndexError" and why[sound] is None
    assert "cannot all be read" in why[damaged] and "cannot be read" in why[garbage]


class Crash(BaseException):
    pass


STEPS = [
    (Broker, "write_when_full"),
    (ArchiveStore, "changes"),
    (Batch, "_insert"),
    (Batch, "add_runs"),
    (Batch, "commit"),
    (ArchiveStore, "acknowledge"),
]


def interrupt_every_step(history, interrupt):
    """Once as a run is first written, and once as its rerun is merged."""
    for number, (owner, name) in enumerate(STEPS, 1):
        run, step = history.failed_run(), getattr(owner, name)
        for _ in range(2):
            with patch.object(owner, name, autospec=True) as patched, suppress(Crash):
                patched.side_effect = lambda *given, step=step: (step(*given), interrupt())[0]
                history.work()
            assert patched.called and history.work()
            if history.runs.get(run).state == "failed":
                history.order(run, "rerun")
        assert history.archive.counts() == (number, 4 * number, 2 * number)
    assert history.archive.sql("SELECT DISTINCT state FROM runs") == [("succeeded",)]


def test_a_crash_of_the_worker_after_any_step_loses_and_doubles_no_row(history):
    interrupt_every_step(history, Mock(side_effect=Crash))


@pytest.mark.parametrize("archive", ["postgresql"], indirect=True)
def test_a_kill_of_the_database_after_any_step_loses_and_doubles_no_row(history, archive):
    interrupt_every_step(history, lambda: (archive.server.kill(), archive.server.start()))


def test_a_run_that_changes_while_it_is_written_stays_in_line(on_sqlite):
    run, commit = on_sqlite.failed_run(), Batch.commit
    with patch.object(Batch, "commit", lambda batch: on_sqlite.order(run, "rerun") or commit(batch)):
        on_sqlite.work()
    on_sqlite.work()

    assert on_sqlite.archive.sql("SELECT state FROM runs") == [("succeeded",)]


def test_rows_that_were_read_before_a_change_are_not_written(on_sqlite):
    run, read = on_sqlite.failed_run(), Archivist._read
    with patch.object(Archivist, "_read", lambda *given: (read(*given), on_sqlite.order(run, "rerun"))[0]):
        on_sqlite.work()
    assert on_sqlite.archive.counts() == (0, 0, 1)  # The submission, from the audit trail.

    on_sqlite.work()
    assert on_sqlite.archive.counts() == (1, 4, 2)


def test_a_restored_broker_wipes_no_row_and_a_later_order_still_counts(history, archive):
    run = history.failed_run()
    restore = backup(history)
    history.order(run, "rerun")
    history.failed_run()
    history.work()
    before = archive.contents()

    restore()
    history.work()
    assert archive.contents() == before

    history.order(run, "mark", "job[1]", state=State.FAILED, note="Wrong totals")
    history.work()
    assert archive.sql(f"SELECT state FROM runs WHERE id = '{run}'") == [("failed",)]
    assert archive.contents()["attempts"] == before["attempts"]


def test_a_forgotten_run_replaces_nothing_and_is_itself_replaced(on_sqlite):
    archive, known = on_sqlite.archive, on_sqlite.failed_run()
    on_sqlite.work()
    before = archive.contents()
    change(on_sqlite, known, forgotten=True, state=State.LOST)
    on_sqlite.work()
    assert archive.contents() == before

    change(on_sqlite, new := on_sqlite.failed_run(), forgotten=True, state=State.LOST)
    on_sqlite.work()
    assert archive.sql("SELECT id FROM runs WHERE incomplete IS NOT NULL") == [(new,)]
    change(on_sqlite, new, forgotten=False, state=State.FAILED)
    on_sqlite.work()
    assert archive.sql("SELECT DISTINCT state, incomplete FROM runs") == [("failed", None)]
    assert archive.sql("SELECT DISTINCT forgotten FROM attempts") == [(False,)]


def test_an_archive_that_was_dropped_or_put_back_gets_every_kept_run(history, archive):
    history.failed_run()
    history.work()
    later = history.failed_run()
    history.work()
    whole = archive.contents()

    for table, column in (("runs", "id"), ("attempts", "run_id"), ("actions", "run_id")):
        archive.sql(f"DELETE FROM {table} WHERE {column} = '{later}'")
    archive.sql("UPDATE archive_state SET batches = batches - 1")
    history.work()
    assert archive.contents() == whole and not history.problems()

    history.redis.set(Key.EXPIRED_THROUGH, 1)
    archive.drop()
    history.work()
    assert archive.contents() == whole and list(history.problems()) == ["archive:replaced"]


def test_a_migration_is_done_whole_or_not_at_all_and_an_older_release_then_keeps_off(history, archive):
    def migrate(connection):
        connection.exec_driver_sql("ALTER TABLE runs ADD COLUMN colour TEXT")

    history.work()
    with patch.object(tables, "MIGRATIONS", [migrate, lambda _: 1 / 0]):
        assert not history.work()
    with patch.object(tables, "MIGRATIONS", [migrate]):
        assert history.work() and history.work()
    assert archive.sql("SELECT schema_version FROM archive_state") == [(2,)]

    assert not history.work()
    assert "Upgrade this manager" in history.problems()["archive:away"]


def test_anothers_table_is_left_alone(history, archive):
    archive.sql("CREATE TABLE runs (miles INTEGER)")

    assert not history.work()
    assert "a database of its own" in history.problems()["archive:away"]


def test_the_manual_has_every_column_and_its_queries_work(history, archive):
    page = (CHECKOUT / "docs/archive.md").read_text()
    for table in (tables.RUNS, tables.ATTEMPTS, tables.ACTIONS):
        section = page.split(f"### `{table.name}`")[1].split("\n#")[0]
        first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(table.c.keys())
    run = history.failed_run()
    history.order(run, "rerun", note="Disk mended")
    history.work()
    slowest, failing, by_hand, trim = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)

    assert [row[:3] for row in sorted(archive.sql(slowest))] == [("night", f"job[{n}]", 1) for n in (1, 2, 3)]
    assert archive.sql(failing) == [("agent1", "night", "job[2]", "failed", 1)]
    assert [(*row[1:4], *row[5:]) for row in archive.sql(by_hand)] == [("ann", "rerun", "night", "Disk mended")]
    for year, left in (("2020", (1, 4, 2)), ("2999", (0, 0, 0))):
        for statement in re.findall(r"DELETE.*?;", trim.replace("2020", year), re.DOTALL):
            archive.sql(statement)
        assert history.work() and archive.counts() == left
