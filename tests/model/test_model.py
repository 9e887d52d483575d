"""A small bound of the protocol's model, and the checker's own honesty. `make model` runs every search."""

import re
from dataclasses import replace

import pytest

from model import spin
from model.__main__ import check
from model.searches import SEARCHES, Search

SMALL = Search(
    {"RESTORES": 1, "MANAGERS": 2, "ATTEMPTS": 1, "RETRIES": 0},
    reaches={"claim_adopted", "deposed_manager", "lost_though_unstarted_in_copy"},
    needs={"wait_for_hosts": "attempt_starts_once", "lost_if_unheard": "failed_to_start_is_true"},
)
TINY = Search({"ATTEMPTS": 1}, reaches=set(), needs={})


def test_a_restore_keeps_the_promises_and_needs_its_mechanisms():
    assert check("small", SMALL)


def test_a_state_out_of_reach_and_a_needless_mechanism_fail_the_check(capsys):
    assert not check("tiny", replace(TINY, reaches={"second_restore"}, needs={"claims": "job_starts_once"}))
    output = capsys.readouterr().out
    assert "never reaches second_restore" in output
    assert "job_starts_once holds even without claims" in output


@pytest.mark.parametrize("limit", [{"most_steps": 30}, {"most_megabytes": 1}])
def test_a_search_that_is_cut_short_does_not_pass(limit):
    with pytest.raises(spin.CutShortError):
        spin.search(TINY.settings, **limit)


def test_every_mechanism_is_switched_off_in_some_search():
    mechanisms = set(re.findall(r"^  (\w+),? +/\*", (spin.SOURCE / "settings.pml").read_text(), re.MULTILINE))
    assert mechanisms == {mechanism for search in SEARCHES.values() for mechanism in search.needs}
