"""When a wait for a file or a pattern ends."""

import os

from jobnet.model.item_lists import unpack_items
from jobnet.model.messages import Attempt
from jobnet.model.variables import fill_in_host_values
from jobnet_agent.rules.file_wait import FileWait

GLOB = {"wait_glob": "/in/*", "outputs": ("FILES",), "lists": ("FILES",)}


def look(wait, at, files, writing=(), since=2000):
    """What the wait ends with: its list, or True if it has none."""
    being_written = set(wait.may_be_written(at)).intersection(writing)
    wait.see({path: (stamp, since) for path, stamp in files.items()}, at + 0.001)
    ended = wait.end(at, being_written)
    return ended and (unpack_items(ended.lists["FILES"]) if ended.lists else True)


def test_a_pattern_waits_for_a_first_file_and_then_until_none_changes():
    wait = FileWait(Attempt("r/a#1", **GLOB))
    assert not look(wait, 0, {})
    assert not look(wait, 10, {})
    assert not look(wait, 11, {b"b": "1"})
    assert not look(wait, 15, {b"b": "1", b"a\n": "1"})
    assert not look(wait, 19, {b"b": "1", b"a\n": "2"})
    assert not look(wait, 21, {b"b": "1", b"a\n": "2"})
    assert not look(wait, 23, {b"b": "1", b"a\n": "2"}, writing=[b"b"])
    assert look(wait, 24, {b"b": "1", b"a\n": "2"}) == ["a\n", "b"]


def test_a_file_that_goes_does_not_let_one_through_whose_writer_was_not_looked_for():
    wait = FileWait(Attempt("r/a#1", **GLOB))
    look(wait, 0, {b"a": "1"})
    look(wait, 2, {b"a": "1", b"b": "1"})
    assert not look(wait, 4, {b"a": "1"}, writing=[b"a"])


def test_only_a_plain_wait_for_a_file_minds_no_writer():
    for keys, ends in [({}, True), ({"settle_ms": 3000}, None)]:
        wait = FileWait(Attempt("r/a#1", wait_file="a", **keys))
        look(wait, 0, {b"a": "1"})
        assert look(wait, 4, {b"a": "1"}, writing=[b"a"]) is ends


def test_new_leaves_out_what_was_there_until_it_changes():
    wait = FileWait(Attempt("r/a#1", new_since=3000, settle_ms=0, **GLOB))
    wait.began_ms = 3000
    assert not look(wait, 0, {b"old": "1", b"rewritten": "1"})
    assert not look(wait, 9, {b"old": "1", b"rewritten": "1"}, since=4000)
    assert not look(wait, 10, {b"old": "1", b"rewritten": "2", b"moved in": "1"})
    assert look(wait, 11, {b"old": "1", b"rewritten": "2", b"moved in": "1"}) == ["moved in", "rewritten"]


def test_new_counts_a_file_that_came_before_this_agent_first_looked():
    wait = FileWait(Attempt("r/a#1", new_since=1000, settle_ms=0, **GLOB))
    wait.began_ms = 1000
    look(wait, 0, {b"a": "1"})
    assert look(wait, 1, {b"a": "1"}) == ["a"]


def test_the_variable_is_the_last_name_exactly_whether_or_not_a_for_each_takes_the_list():
    for lists in ((), ("FILES",)):
        wait = FileWait(Attempt("r/a#1", settle_ms=0, **GLOB | {"lists": lists}))
        for at in (0, 1):
            wait.see({b"a": ("1", 0), b"z\x8f": ("1", 0)}, at)
        ended = wait.end(2, ())
        assert not ended.detail
        assert os.fsencode(fill_in_host_values(ended.outputs["FILES"], {})) == b"z\x8f"
