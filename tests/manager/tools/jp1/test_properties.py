"""Generated and mutated definitions. `Imported` checks that each file written is valid but for its marks."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from jobnet.model.variables import substitute
from tests.support.jp1 import EXAMPLE, Imported, job, net, string, unit

AWKWARD = [
    *"\n\t #\"'$\\{}:;-!&*|>%@`\x1b\x85\u2028\ufeff\uffff\u3000日😀",
    "${",
    "no",
    "null",
    "010",
    "---",
    "<<",
    "/*",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(min_codepoint=32, codec="utf-8")).map("".join)
names = st.sampled_from(["a", "b", "c", "d", "日", "010", "null", "<<", "x[1]", "..", "!a", "n" * 200])
PLAIN = """tho=4 wth=1 jd=ab jd=nm abr=y rjs=3 ha=y etm=5 fd=9 ej=ef ej=ro ej=eq ejl=1 ejh=3 flco=y tmitv=0
pr=2 de=n wc=un wt=un wc=1 ey=M5 ey=25:00 stt=08:00 eun=/a/a ncr=/a jpoif=AJS2X:FLFNAME
    sd=en sd=*3 sd=b cy=(1,d) cy=(1,m) st=30:00 sh=be sh=ca cl=su op=2027/02/30 cl=9999/12/31
    ex="h!c" ex="?AJS2H?" zz=1 te="x" ejf="/x" """
quoted_keys = st.sampled_from(["cm", "te", "sc", "prm", "wkp", "un", "so", "ev", "ex", "flwf", "env"])
parameters = (
    st.sampled_from(PLAIN.split()).map("{};".format)
    | st.builds(lambda key, text: f"{key}={string('A=' * (key == 'env') + text)};", quoted_keys, texts)
    | st.builds("ar=(f={},t={}{});".format, names, names, st.sampled_from(["", ",seq", ",con"]))
)
TYPES = st.sampled_from(["j", "j", "rj", "jdj", "n", "rn", "g", "pj", "flwj", "tmwj", "rc", "nc"])


def units(inside):
    return st.builds(lambda name, ty, body: unit(name, ty, *body), names, TYPES, st.lists(inside, max_size=6))


trees = units(parameters | units(parameters | units(parameters)))


@settings(max_examples=150)
@given(st.lists(parameters | trees, max_size=6), st.lists(parameters, max_size=2))
def test_every_generated_unit_is_counted_and_every_file_is_valid_but_for_its_marks(tmp_path, body, group):
    definition = unit("group", "g", *group, net(*body))
    assert Imported(tmp_path, definition, encoding="utf-8").report.units == definition.count(",,,;\n{\nty=")


@settings(max_examples=150)
@given(texts, names)
def test_text_reads_back_exactly(tmp_path, text, name):
    keys = f"cm={string(text)}; te={string(f'x{text}')}; env={string(f'A={text}')};"
    name = name.replace("[1]", "")
    result = Imported(tmp_path, net(job(name, keys), job("last")), encoding="utf-8")
    step = load_jobnet(result.files[0]).plan.root.steps[0]
    assert (step.name, step.description, step.command) == (name, text, f"x{text}")
    assert substitute(step.env["A"], {}) == text


SEED = EXAMPLE.read_text().encode("cp932")
pieces = st.sampled_from([b"", b'"', b"#", b";", b"{", b"}", b"(", b"/*", b"=", b"unit=", b"\n", b"\x81", b"9" * 5000])
edits = st.tuples(st.integers(0, len(SEED)), st.integers(0, 30), pieces | st.binary(max_size=2))


@settings(max_examples=200)
@given(st.lists(edits, min_size=1, max_size=3))
def test_a_mutated_definition_is_imported_or_refused_with_its_place(tmp_path, changes):
    data = SEED
    for at, removed, added in changes:
        data = data[:at] + added + data[at + removed :]
    try:
        assert Imported(tmp_path, data, encoding="shift_jis").report.units
    except InputError as error:
        assert re.search(r"definition\.txt:\d+:\d+: \w", str(error))
