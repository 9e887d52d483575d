"""Reading the lists that a job writes for a `for_each`."""

import pytest

from jobnet.model.item_lists import MAX_ITEMS, put_outputs, unpack_items
from jobnet.model.messages import Ended
from jobnet_agent.keeper.outputs import read_outputs


@pytest.fixture
def ended_with(tmp_path):
    def read(data):
        (file := tmp_path / "values").write_bytes(data)
        put_outputs(event := Ended("run/job#1"), read_outputs(str(file), ["ID", "NOTE"], ["ID"]), ["ID"])
        return event

    return read


def test_every_line_is_an_item_and_the_last_is_the_value(ended_with):
    event = ended_with(b"ID= a=b \r\nNOTE=1\nOTHER=x\nID=\nID=\xff\nNOTE=2\nID=last")
    assert unpack_items(event.lists["ID"]) == [" a=b ", "", "\udcff", "last"]
    assert event.outputs == {"ID": "last", "NOTE": "2"}
    assert list(event.lists) == ["ID"]


def test_a_list_may_pass_the_limit_that_other_lines_keep(ended_with):
    lines = b"".join(b"ID=%020d\n" % number for number in range(MAX_ITEMS))
    assert len(unpack_items(ended_with(lines).lists["ID"])) == MAX_ITEMS
    with pytest.raises(ValueError, match="more items than the limit"):
        unpack_items(ended_with(lines + b"ID=x\nID=y\n").lists["ID"])
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        ended_with(lines.replace(b"ID", b"NOTE"))


def test_a_nul_cannot_split_an_item(ended_with):
    with pytest.raises(ValueError, match="NUL"):
        ended_with(b"ID=a\0b\nID=c\n")
