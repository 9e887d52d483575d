"""The limit on a run's links."""

import json

import pytest

from jobnet.errors import InputError
from jobnet.files.compiler import parse_jobnet
from jobnet.model.links import count_links

FIRST = [f"a{n}" for n in range(100)]


def copies_of(afters):
    jobs = {name: {"command": "true"} for name in FIRST}
    jobs |= {f"b{n}": {"command": "true", "after": after} for n, after in enumerate(afters)}
    return parse_jobnet(json.dumps({"jobs": {"net": {"for_each": "1..600", "jobs": jobs}}}).encode(), "net.json").plan


def test_units_with_the_same_after_share_their_links_in_whatever_order_it_is_written():
    assert count_links(copies_of(FIRST[n:] + FIRST[:n] for n in range(100)).root) == 600 * 100


def test_a_jobnet_with_too_many_links_is_refused():
    with pytest.raises(InputError, match="make 5,940,000 links, and the limit is 5,000,000"):
        copies_of(FIRST[:n] + FIRST[n + 1 :] for n in range(100))
