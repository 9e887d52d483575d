"""The way that a state folder is migrated, shown with migrations of the tests' own."""

import os
import signal
from contextlib import closing
from multiprocessing import get_context

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Ended
from jobnet_agent.state import migrations
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import EndRecord, Journal, ProcessId, StartRecord, connect
from jobnet_agent.state.migrations import migrate
from tests.system.upgrades.capture import read_sample

ATTEMPT = "run/job#1"


def add_column(folder, journal):
    journal.execute("ALTER TABLE attempts ADD COLUMN cost INTEGER DEFAULT 1")


def double_it(folder, journal):
    journal.execute("UPDATE attempts SET cost = 2 * cost")


def die(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


def stamp(state):
    return (state.path / "format").read_text()


def costs(state):
    with closing(connect(state.journal)) as journal:
        return dict(journal.execute("SELECT id, cost FROM attempts"))


@pytest.fixture
def state(folder):
    """In format 1, with one attempt running."""
    migrate(state := StateFolder(folder), [])
    with closing(Journal(state.journal)) as journal:
        journal.create("agent1")
        journal.write({ATTEMPT: StartRecord("", "boot", ProcessId(1, 1), 0)}, {}, [])
    return state


def test_only_the_missing_migrations_run_and_in_order(state):
    migrate(state, [add_column])
    assert stamp(state) == "2\n"
    for _ in range(2):
        migrate(state, [add_column, double_it])
    assert (stamp(state), costs(state)) == ("3\n", {ATTEMPT: 2})


def test_a_new_folder_begins_in_the_newest_format(folder):
    migrate(state := StateFolder(folder), [add_column, double_it])
    assert stamp(state) == "3\n"


def test_a_journal_without_a_stamp_is_in_the_first_format(state):
    (state.path / "format").unlink()
    migrate(state, [add_column])
    assert (stamp(state), costs(state)) == ("2\n", {ATTEMPT: 1})


def test_a_folder_that_began_in_the_newest_format_is_not_migrated_if_its_stamp_is_lost(folder):
    migrate(state := StateFolder(folder))
    with closing(Journal(state.journal)) as journal:
        journal.create("agent1")
    (folder / "format").unlink()
    migrate(state)
    assert stamp(state) == f"{migrations.FORMAT_VERSION}\n"


def test_an_earlier_release_refuses_a_migrated_folder(state):
    migrate(state, [add_column])
    with pytest.raises(InputError, match="is in format 2"):
        migrate(state, [])
    assert stamp(state) == "2\n"


def migrate_and_die(state, moment):
    def last(folder, journal):
        double_it(folder, journal)
        if moment == "in the migration":
            die()
        elif moment == "before the stamp":
            migrations._write_stamp = die
        else:
            os.fsync = die

    migrate(state, [add_column, last])


@pytest.mark.parametrize("moment", ["in the migration", "before the stamp", "writing the stamp"])
def test_a_migration_is_resumed_after_a_crash_and_takes_effect_once(state, moment):
    agent = get_context("fork").Process(target=migrate_and_die, args=(state, moment))
    agent.start()
    agent.join()
    assert (agent.exitcode, stamp(state)) == (-signal.SIGKILL, "2\n")

    migrate(state, [add_column, double_it])

    assert (stamp(state), costs(state)) == ("3\n", {ATTEMPT: 2})


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_journal_gains_turns_and_origins_while_its_keeper_writes(folder, version):
    state, statements = StateFolder(folder), read_sample(version)["journal"]
    (folder / "format").write_text(f"{version}\n")
    with closing(connect(state.journal)) as keepers:
        keepers.executescript("\n".join(["PRAGMA journal_mode = WAL;", *statements]))
        migrate(state)
        keepers.execute("INSERT OR IGNORE INTO runs (id) VALUES ('late')")

    with closing(Journal(state.journal)) as journal:
        assert (stamp(state), journal.last_turn()) == ("3\n", 0)
        assert ("late", "") in journal.runs_since(0)
        journal.write({}, {}, [], 7, {"late": "its origin"})
        assert journal.runs_since(7) == [("late", "its origin")]


def test_an_earlier_keeper_goes_on_writing_to_the_migrated_journal(state):
    end = EndRecord(Ended(ATTEMPT, exit_code=7), 0, "boot", 0)
    with closing(Journal(state.journal)) as keepers:
        assert ATTEMPT in keepers.unfinished()
        migrate(state, [add_column, double_it])
        keepers.write({}, {}, [end])

    with closing(Journal(state.journal)) as journal:
        assert journal.end_of(ATTEMPT) == end
