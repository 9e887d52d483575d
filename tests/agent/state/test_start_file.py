"""Starts that are only in the start file count as much as those in the journal's tables."""

import sqlite3
from contextlib import ExitStack, closing

import pytest

from jobnet.model.messages import Ended
from jobnet_agent.keeper import journal_writer
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.state.journal import Journal, ProcessId, StartRecord

A, B, C = "run/a#1", "run/b#1", "run/c#1"
START = StartRecord("", "boot", ProcessId(1, 1), 0)


@pytest.fixture
def open_journal(folder, monkeypatch):
    monkeypatch.setattr(journal_writer, "uptime_ms", lambda: 1)  # No commit falls due.
    with ExitStack() as held:

        def open_one():
            journal = held.enter_context(closing(Journal(folder / "journal.sqlite")))
            journal.create("agent1")
            return journal

        yield open_one


@pytest.fixture
def writer(open_journal):
    """Has A in the tables and B in the start file alone."""
    writer = JournalWriter(open_journal(), [].append)
    writer.note_position(4, {"run": "its origin"})
    assert writer.write_starts({A: START})
    writer.note_position(5, {})
    assert writer.write_starts({B: START})
    assert writer.journal.uncommitted().attempts == {B: START}
    return writer


def fail(*arguments):
    raise sqlite3.OperationalError("database or disk is full")


def test_the_next_keeper_knows_what_a_dead_one_left_and_keeps_it(writer, open_journal):
    following = JournalWriter(open_journal(), [].append)
    assert following.known([A, B, C]) == following.journal.unfinished().keys() == {A, B}
    assert following.journal.kill_reasons() == {A: None, B: None}

    assert following.write_starts({C: START})

    journal = open_journal()
    assert (journal.known([A, B, C]), journal.last_turn()) == ({A, B, C}, 5)


def test_the_agent_reads_both(writer, open_journal):
    writer.note_position(6, {"other": "another origin"})
    writer.write_starts({"other/a#1": START})
    journal = open_journal()

    assert journal.last_turn() == 6
    assert journal.known([A, B, C]) == {A, B}
    assert journal.runs_since(5) == [("other", "another origin"), ("run", "its origin")]
    assert journal.runs_since(7) == []
    assert journal.attempts_of("run", "", 5) == [(A, None), (B, None)]
    assert [journal.attempts_of("run", after, 1) for after in ("", A, B)] == [[(A, None)], [(B, None)], []]


def test_a_run_keeps_its_origin_and_the_turn_of_its_last_record(writer):
    end = writer.note_end(Ended(B, exit_code=0))
    writer.write()
    writer.note_position(9, {})
    writer.write()

    assert writer.journal.last_turn() == 9
    assert (writer.journal.runs_since(5), writer.journal.runs_since(6)) == ([("run", "its origin")], [])
    assert writer.journal.attempts_of("run", A, 5) == [(B, end)]


def test_entries_that_a_power_cut_brings_back_or_tears_change_nothing(writer, open_journal, folder):
    writer.write_starts({C: START})
    before = (folder / "journal.starts").read_bytes()
    writer.note_end(Ended(B, exit_code=0))
    writer.write()

    (folder / "journal.starts").write_bytes(before.replace(C.encode(), b"run/d#1"))

    assert open_journal().unfinished().keys() == {A, C}


def test_more_starts_than_the_file_holds_go_to_the_tables(writer, open_journal):
    many = {f"run/job[{number}]#1": START for number in range(2000)}
    assert writer.write_starts(many)
    assert open_journal().known([B, *many]) == {B, *many}


def test_a_keeper_that_has_left_spares_the_start_file_of_the_next(writer, open_journal, monkeypatch):
    with monkeypatch.context() as full_disk:
        full_disk.setattr(Journal, "write", fail)
        end = writer.note_end(Ended(B, exit_code=7))
        writer.hand_over()
    following = JournalWriter(open_journal(), [].append)
    following.write()
    following.write_starts({C: START})

    writer.write()

    journal = open_journal()
    assert (journal.unfinished().keys(), journal.end_of(B)) == ({A, C}, end)
