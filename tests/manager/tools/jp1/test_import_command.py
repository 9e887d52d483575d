"""`jobnet import`: what it says, and where it writes."""

import json
import subprocess

import pytest

from jobnet.errors import InputError
from tests.support.jp1 import EXAMPLE, job, net, unit
from tests.support.processes import BIN


def run_import(*arguments):
    return subprocess.run([BIN / "jobnet", "import", *arguments], capture_output=True, text=True)


def test_the_example_comes_over_whole(tmp_path):
    done = run_import(EXAMPLE, "--out", tmp_path, "--timezone", "Asia/Tokyo")
    assert done.returncode == 0, done.stderr
    assert "11 of 11 units came over" in done.stdout
    assert [file.name for file in tmp_path.iterdir()] == ["sales.nightly.yaml"]


def test_the_rest_is_listed_by_kind_and_the_command_exits_1(tmp_path):
    inside = net(job("a"), unit("b", "pj"), unit("c\x1b[2J", "pj"))
    (source := tmp_path / "units").write_text(unit("group", "g", inside, job("stray")))
    done = run_import(source, "--out", tmp_path / "text")
    assert done.returncode == 1
    for part in ("3 of 6 units came over", "Windows job: 2 units", "Unit outside any jobnet: 1 unit"):
        assert part in done.stdout
    assert "\x1b" not in done.stdout

    answer = json.loads(run_import(source, "--out", tmp_path, "--json").stdout)
    assert answer["units"] == 6
    assert answer["jobnets"] == [{"path": "/group/net", "file": str(tmp_path / "group.net.yaml")}]
    first = answer["problems"][0]
    assert (first["unit"], source.read_text().split("\n")[first["line"] - 1]) == ("/group/net/b", "unit=b,,,;")
    assert "Windows job" in first["message"]


def test_no_name_leads_outside_the_folder_or_onto_another_jobnets_file(imported, tmp_path):
    names = ["..", ".", "../../x", f"{tmp_path}/x", "-rf", "a/b", "a.b", "A.B", "a.b~2", "長" * 300, "長" * 301, "a.b"]
    result = imported("".join(unit(name, "n", job("a")) for name in names) + unit("..", "g", net(job("a"))))
    assert len({file.name.casefold() for file in result.files}) == len(names) + 1
    assert set(tmp_path.rglob("*")) == {tmp_path / "definition.txt", tmp_path / "out", *result.files}
    assert all(file.parent == tmp_path / "out" and file.name[0] not in ".-" for file in result.files)
    assert result.kinds == ["name"]


def test_nothing_is_overwritten_unasked_and_a_link_is_never_followed(imported, tmp_path):
    (tmp_path / "out").mkdir()
    (link := tmp_path / "out/net.yaml").symlink_to(tmp_path / "elsewhere")
    definition = unit("other", "n", job("a")) + net(job("a"))
    with pytest.raises(InputError, match=r"already has net\.yaml.*--force"):
        imported(definition, force=False)
    assert list((tmp_path / "out").iterdir()) == [link]

    imported(definition, force=True)
    assert not link.is_symlink()
    assert not (tmp_path / "elsewhere").exists()


def test_an_out_that_is_a_file_is_refused(imported, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="Cannot write"):
        imported(net(job("a")))
    assert (tmp_path / "out").read_text() == "mine"
