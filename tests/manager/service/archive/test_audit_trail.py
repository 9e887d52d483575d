from dataclasses import replace
from unittest.mock import patch

import pytest
from msgspec.structs import replace as changed

from jobnet.broker.keys import Key
from jobnet.broker.stores.archive import ArchiveStore
from jobnet.broker.stores.audit import KEPT, RATIONS, AuditStore
from jobnet.files.manager_file import ManagerFile
from jobnet.model.audit import NOBODY, Entry
from jobnet.model.states import State
from jobnet_manager.service.duties.audit_trail import tell_of_entries_left_out, trim_audit_trail

CHANGES = "SELECT action, outcome FROM actions WHERE action != 'submit' ORDER BY action"


def drains(history, count):
    AuditStore(history.broker).add(*(Entry("ann", "drain", f"host{number}") for number in range(count)))


def test_an_entry_is_one_row_that_takes_its_outcome_and_keeps_it_through_a_restore(history, archive):
    store, entry = AuditStore(history.broker), Entry("ann", "drain", "app1\0", outcome="unknown")
    store.add(entry)
    with patch.object(ArchiveStore, "acknowledge"):
        history.work()
    assert archive.sql(CHANGES) == [("drain", "unknown")]
    copy = {key: history.redis.dump(key) for key in (Key.AUDIT_CHANGES, Key.ARCHIVE)}

    store.add(changed(entry, outcome="refused"))
    history.work()
    for key, content in copy.items():
        history.redis.restore(key, 0, content, replace=True)
    store.add(Entry("bob", "pause"))
    history.work()

    assert archive.sql(CHANGES) == [("drain", "refused"), ("pause", "done")]


@pytest.mark.parametrize("entry_comes_first", [True, False])
def test_an_order_and_its_entry_are_one_row(on_sqlite, entry_comes_first):
    run = on_sqlite.failed_run()
    entry = Entry("ann", "mark succeeded", run, outcome="unknown", verified=True, run=run)
    steps = [
        lambda: on_sqlite.order(run, "mark", "job[2]", state=State.SUCCEEDED, id=entry.id),
        lambda: AuditStore(on_sqlite.broker).add(entry),
    ]
    for step in steps[:: -1 if entry_comes_first else 1]:
        on_sqlite.work()
        step()
    on_sqlite.work()

    marks = on_sqlite.archive.sql("SELECT target, outcome, verified FROM actions WHERE action != 'submit'")
    assert marks == [(f"{run} job[2]", "done", True)]
    assert on_sqlite.archive.sql("SELECT state FROM runs") == [("succeeded",)]


def test_the_trail_is_trimmed_only_of_what_the_archive_has(on_sqlite):
    def trimmed_length():
        with patch.dict(KEPT, {Key.AUDIT_CHANGES: 5}):
            on_sqlite.do(trim_audit_trail.__wrapped__)
        return on_sqlite.redis.xlen(Key.AUDIT_CHANGES)

    operations = on_sqlite.cluster.client.operations
    drains(on_sqlite, 10)
    assert trimmed_length() == 10 and not operations.audit.find().whole_since

    on_sqlite.work()
    drains(on_sqlite, 8)
    assert trimmed_length() == 8 and operations.audit.find().whole_since

    on_sqlite.work()
    assert trimmed_length() == 5 and on_sqlite.archive.counts() == (0, 0, 18)

    no_archive = ManagerFile.model_validate({"archive": "none"})
    on_sqlite.context.options = replace(on_sqlite.context.options, config=no_archive)
    drains(on_sqlite, 8)
    assert trimmed_length() == 5


def test_refusals_past_the_ration_or_the_longest_stream_become_one_row(on_sqlite):
    store, flood = AuditStore(on_sqlite.broker), RATIONS[Key.AUDIT_STRANGERS]
    with patch.dict(KEPT, {Key.AUDIT_STRANGERS: 2}):
        for _ in range(flood):
            store.add_rationed(Entry(NOBODY, "sign in", outcome="refused"))
        on_sqlite.do(tell_of_entries_left_out.__wrapped__)
        assert on_sqlite.redis.xlen(Key.AUDIT_STRANGERS) == 8

        on_sqlite.work()
        on_sqlite.do(trim_audit_trail.__wrapped__, tell_of_entries_left_out.__wrapped__)
        on_sqlite.work()

    summaries = on_sqlite.archive.sql("SELECT detail FROM actions WHERE action != 'sign in'")
    assert summaries == [(f"{flood - 8} more refusals or sign-ins were too many to list.",)]
