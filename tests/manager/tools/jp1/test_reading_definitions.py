"""Encodings, syntax, and what a damaged file is told."""

import pytest

from jobnet.errors import InputError
from tests.support.jp1 import EXAMPLE, job, net, public_sample, string, unit

FORMS = [(codec, end) for codec in ("utf-8", "cp932", "euc_jp", "utf-16") for end in ("\n", "\r\n")]
SAMPLES = {
    "0001.txt": 7,
    "TestUnits.txt": 13,
    "sample1_large_utf8": 868,
    "sample_ref_deep_groups_utf8": 10,
    "sample_ref_deep_jobnets_utf8": 63,
    "sample_ref_event_and_monitor_utf8": 8,
    "sample_ref_minimal_utf8": 3,
    "sample_ref_relations_utf8": 6,
    "sample_ref_schedule_utf8": 3,
    "semantic_diff_before_utf8": 14,
    "semantic_diff_after_utf8": 16,
}


def assert_same_in_every_form(imported, text, units, forms=FORMS):
    written = set()
    for codec, end in forms:
        result = imported(text.replace("\n", end).encode(codec))
        assert result.report.units == units
        written.add(tuple(file.read_text() for file in result.files))
    assert len(written) == 1


@pytest.mark.parametrize(("name", "units"), SAMPLES.items())
def test_a_public_sample_reads_the_same_in_every_encoding_and_line_end(imported, name, units):
    text = public_sample(name).read_text("cp932" if name == "0001.txt" else "utf-8-sig")
    assert_same_in_every_form(imported, text, units)


def test_the_example_reads_the_same_in_every_encoding_and_with_a_byte_order_mark(imported):
    assert_same_in_every_form(imported, EXAMPLE.read_text(), 11, [*FORMS, ("utf-8-sig", "\r\n")])


def test_text_that_fits_two_encodings_is_not_guessed_at(imported):
    data = net('cm="ﾃｽﾄ";', job("a")).encode("euc_jp")
    with pytest.raises(InputError, match=r"in Shift_JIS and as .*ﾃｽﾄ.* in EUC-JP.*--encoding"):
        imported(data)
    assert imported(data, encoding="EUC-JP").root["description"] == "ﾃｽﾄ"


@pytest.mark.parametrize("name", ["shift_jis", "SJIS", "windows-31j"])
def test_shift_jis_includes_the_windows_characters(imported, name):
    assert imported(net('cm="①髙表";', job("a")).encode("cp932"), encoding=name).root["description"] == "①髙表"


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(imported, name):
    with pytest.raises(InputError, match="--encoding takes"):
        imported(net(job("a")), encoding=name)


def test_strings_keep_quotes_hashes_lines_and_what_looks_like_syntax(imported):
    text = 'echo "a;b" # c\n/* d */ } unit=x; {\\'
    assert imported(net(job("a", f"te={string(text)};"))).jobs["a"]["command"] == text


def test_comments_stay_with_their_units(imported):
    result = imported(
        "/* top */ unit=net; { ty=n /* inline */; cm=about;\n"
        '/* before a */\nunit=a; { ty=j; te="x"; }\nunit=b; { ty=j; te="y"; /* in b */ } }\n/* end */'
    )
    text = result.files[0].read_text()
    assert "# top\n# inline\n# end\n" in text
    assert "  # before a\n  a:" in text
    assert "  # in b\n  b:" in text
    assert result.root["description"] == "about"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "1:1: There is no unit here"),
        ("jobs:\n  a: {}", '1:1: Expected "unit=", but found "jobs:"'),
        ("unit=a;\n{\n  ty=n\n  cm=x;\n}", '3:7: A ";" is missing'),
        ("unit=a;\n{\n  sz=1x1 ha=y;\n}", '3:12: This "=" is not after a key'),
        ("unit=a;\n  ty=n;\n}", '2:3: Expected "{"'),
        ("unit=a;\n{\n  ty=n;\n", "4:1: The file ends inside a unit"),
        ("unit=a;{ty=n;}\n}", '2:1: Expected "unit="'),
        ("unit=;{}", "1:6: Expected a name"),
        ('unit=a;\n{\n  cm="x;\n}', '3:6: This " is never closed'),
        ('unit=a;\n{\n  cm="x;\n  te="y";\n}', "3:6: This value runs on to line 4"),
        ("unit=a;\n{\n  ar=(f=a,t=b;\n}", "3:6: This ( is never closed"),
        ("unit=a;\n{ /* note\n}", "2:3: This comment is never closed"),
        ("unit=a;\n{\0}", "2:2: This is a NUL"),
        ("unit=a;{" * 3000 + "}" * 3000, "nested over 60 levels"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_gets_line_column_and_cause_and_nothing_is_written(imported, tmp_path, text, error):
    with pytest.raises(InputError, match=r"definition\.txt:\d+:\d+: ") as refusal:
        imported(text)
    assert error in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_bytes_that_fit_no_encoding_are_refused_and_naming_one_shows_where(imported, tmp_path):
    data = 'unit=a;\n{ cm="夜間の売上'.encode("cp932") + b'\x81\x20";}'
    with pytest.raises(InputError, match=r"definition\.txt is not UTF-8 or .* Pass --encoding"):
        imported(data)
    with pytest.raises(InputError, match=r"definition\.txt:2:12: These bytes are not Shift_JIS"):
        imported(data, encoding="shift_jis")
    assert not (tmp_path / "out").exists()


def test_the_deepest_nesting_that_is_read_also_loads(imported):
    text = job("leaf")
    for _ in range(59):
        text = unit("level", "n", text)
    assert imported(text).kinds == []
