"""Excerpts of output, and searches in it, against files as a host keeps them."""

import random

import pytest

from jobnet.broker.stores.output import PIECE_BYTES, Piece
from jobnet.client.job_output import left_out_line
from jobnet_agent.state.output_files import read_output
from jobnet_manager.ui.web.output.excerpts import EXCERPT_BYTES, following, last, preceding
from jobnet_manager.ui.web.output.search import search

SHOWN_AS = {"é": "é", "日": "日", "😀": "😀", "a": "a", "\t": "\t", "\x1b[1;31m": "", "\0": "\\x00"}


class Output:
    def __init__(self, folder, head, later=None, ended=True):
        """`later` has the parts after the head, by their offsets."""
        self.file, self.ended = folder / "output", ended
        self.file.write_bytes(head)
        (folder / "output.end").mkdir()
        for offset, data in (later or {}).items():
            (folder / "output.end" / str(offset)).write_bytes(data)

    def piece(self, offset):
        return Piece(*read_output(str(self.file), offset, PIECE_BYTES))

    def has_ended(self):
        return self.ended


def forwards(output, offset=0):
    texts = []
    while (excerpt := following(output, offset)).end > offset:
        texts.append(excerpt.text)
        offset = excerpt.end
    return texts


def backwards(output):
    texts = [(excerpt := last(output)).text]
    while excerpt.start:
        texts.insert(0, (excerpt := preceding(output, excerpt.start)).text)
    return texts


def matches(output, text):
    found = search(output, text, 0)
    yield from found.matches
    while found.next is not None:
        yield from (found := search(output, text, found.next)).matches


@pytest.mark.parametrize("line_ends", [{}, {"\r\n": "\n", "\n": "\n"}], ids=["one line", "many lines"])
def test_excerpts_join_into_the_whole_in_either_direction(tmp_path, line_ends):
    shown_as = SHOWN_AS | line_ends
    written = random.Random(1).choices([*shown_as], k=300_000)
    output = Output(tmp_path, "".join(written).encode())
    for texts in (forwards(output), backwards(output)):
        assert len(texts) > 10
        assert "".join(texts) == "".join(map(shown_as.get, written))


def test_half_a_character_waits_for_the_rest_unless_none_will_come(tmp_path):
    output = Output(tmp_path, "ab日".encode()[:-1], ended=False)
    assert (last(output).text, last(output).end, forwards(output, 2)) == ("ab", 2, [])
    output.ended = True
    assert forwards(output, 2) == ["\ufffd"]
    output.file.write_bytes("ab日".encode())
    assert forwards(output, 2) == ["日"]


@pytest.mark.parametrize("gap", [10, EXCERPT_BYTES, 2**30])
@pytest.mark.parametrize(("head", "end"), [(0, 20_000), (3, 3), (20_000, 20_000)])
def test_a_line_stands_for_what_the_host_left_out(tmp_path, head, gap, end):
    first, second = "head line\n" * head, "last line\n" * end
    output = Output(tmp_path, first.encode(), {len(first) + gap: second.encode()})
    assert "".join(forwards(output)) == "".join(backwards(output)) == first + left_out_line(gap) + second
    assert max(map(len, backwards(output))) < 2 * EXCERPT_BYTES


def test_a_search_finds_each_match_once_wherever_pieces_end(tmp_path):
    head = b"".join(b"." * 1000 + "Caf\x1b[31mÉ %04d".encode() % number for number in range(1500))
    output = Output(tmp_path, head, {2**30: "the last café\nline".encode()})
    *found, final = matches(output, "café")
    assert [match.after[:5] for match in found] == [f" {number:04}" for number in range(1500)]
    assert (final.start, final.before, final.text, final.after) == (2**30 + 9, "the last ", "café", "")
    assert not [*matches(output, "31m")]


@pytest.mark.parametrize("before", range(PIECE_BYTES - 7, PIECE_BYTES + 1, 3))
def test_a_search_finds_a_match_across_two_pieces(tmp_path, before):
    output = Output(tmp_path, b"." * before + b"a.*[needle" + b"." * 100)
    assert [match.start for match in matches(output, "A.*[Needle")] == [before]
