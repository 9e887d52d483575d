"""Secrets are masked however the output is cut up, and only good files give one."""

import random
import re
import subprocess
from itertools import pairwise

import pytest

from jobnet_agent.keeper.masking import Masker
from jobnet_agent.keeper.outputs import require_no_secret
from jobnet_agent.keeper.secret_values import read_secret


def masked(values, *writes):
    masker = Masker(values)
    return b"".join(map(masker.feed, writes)) + masker.flush()


def test_any_cutting_gives_one_mask_for_each_stretch_that_secrets_cover():
    chance = random.Random(1)
    for _ in range(1500):
        values = [bytes(chance.choices(b"ab", k=chance.randint(6, 9))) for _ in range(chance.randint(1, 3))]
        text = b"".join(chance.choices([*values, values[0][:5], values[-1][2:], b"a", b"b", b" "], k=12)) + b"\n"
        covered = bytearray(text)
        for value in values:
            for at in (at for at in range(len(text)) if text.startswith(value, at)):
                covered[at : at + len(value)] = b"#" * len(value)
        cuts = [0, *sorted(chance.sample(range(len(text)), chance.randint(0, len(text)))), len(text)]
        assert masked(values, *(text[a:b] for a, b in pairwise(cuts))) == re.sub(b"#+", b"***", covered)


def test_a_secret_of_several_lines_is_masked_whole_and_line_by_line():
    key = b"first-line\nab\n  last-line"
    assert masked([key], b"<first-line\n", b"ab\n  last-line>") == b"<***>"
    assert masked([key], b"first-line ab last-line\r\n") == b"*** ab ***\r\n"


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("value", ["zq'zq-zq", "'zq-zq-zq'", 'zq$zq"zq`zq', r"zq\tzq\\nzq", "zqä'zq\\zq", "zq\tzq zq"])
def test_a_secret_is_masked_as_shells_and_python_quote_it(shell, value):
    command = 'set; export -p; echo "$PW"; set -x; COPY=$PW; : "--password=$PW"'
    shown = subprocess.check_output([shell, "-c", command], env={"PW": value}, stderr=subprocess.STDOUT)
    shown += repr(KeyError(value)).encode()
    assert shown.count(b"zq") >= 15 and b"zq" not in masked([value.encode()], shown)


def test_output_that_ends_inside_a_secret_shows_no_more_than_chance_would():
    assert masked([b"hunter-22"], b"it is hunter-2") == b"it is ***"
    assert masked([b"hunter-22"], b"sent to h") == b"sent to h"


@pytest.mark.parametrize(("early", "late", "shown"), [(b"hu", b"nter-22!", b"hu***!"), (b"hunte", b"r-22!", b"***!")])
def test_what_is_let_go_in_a_quiet_spell_does_not_unmask_the_rest(early, late, shown):
    masker = Masker([b"hunter-22"])
    assert (masker.feed(early), masker.holds_back) == (b"", True)
    flushed = masker.flush()
    assert not masker.holds_back
    assert flushed + masker.feed(late) == shown


@pytest.mark.parametrize("saved", [b"hunter2", b"hunter2\n", b"hunter2\r\n", b"\xef\xbb\xbfhunter2\r\n"])
def test_a_file_gives_the_same_value_however_it_was_saved(folder, saved):
    (folder / "secret").write_bytes(saved)
    assert read_secret("PW", str(folder / "secret")) == b"hunter2"


def test_only_the_final_line_end_is_taken_off(folder):
    (folder / "secret").write_bytes(b" two\nlines \n\n")
    assert read_secret("PW", str(folder / "secret")) == b" two\nlines \n"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (None, "cannot be read by the agent: No such file"),
        (b"", "too short to mask"),
        (b"  zqzq   \n", "too short to mask"),
        (b"zqzq" * 25_601, "over the limit of 100 KiB"),
        (b"zqzq\0zqzq", "holds a NUL"),
    ],
    ids=["absent", "empty", "short", "large", "nul"],
)
def test_a_bad_file_is_refused_by_its_cause_and_never_its_value(folder, saved, cause):
    if saved is not None:
        (folder / "secret").write_bytes(saved)
    with pytest.raises(ValueError, match=f'The secret "PW", .* {cause}') as refusal:
        read_secret("PW", str(folder / "secret"))
    assert "zqzq" not in str(refusal.value)


def test_an_output_or_an_item_may_not_hold_a_secret_or_a_line_of_one():
    require_no_secret({"URL": ["db://app@host"]}, [b"hunter2"])
    for written in (["db://app:hunter2@host"], ["a", "first-line", "b"]):
        with pytest.raises(ValueError, match="Its output URL holds a secret"):
            require_no_secret({"N": ["1"], "URL": written}, [b"hunter2", b"first-line\nsecond"])
