"""What a jobnet file means, however it was typed or saved."""

import json
import re

import pytest

from jobnet.model.resolution import resolve
from tests.support.jobnet_text import errors, jobs, read

NIGHTLY = """\
# 夜間バッチ
name: 夜間
exec_agent: agent1
jobs:
  抽出🌙:
    description: 売上を取り出す
    command: |
      echo 開始
      ./extract.sh
    exec_agent: !class1
  集計:
    after: 抽出🌙
    jobs:
      店舗:
        for_each: [東京, 大阪]
        command: ./load.sh "$JOBNET_ITEM"
"""
SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "both": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "document markers": lambda text: f"%YAML 1.1\n---\n{text}...\n",
    "a closing ---": lambda text: f"---\n{text}---\n",
    "wider indents": lambda text: re.sub(r"(?m)^ +", lambda indent: indent[0] * 2, text),
    "comments and trailing spaces": lambda text: text.replace("!class1", "!class1  # 少なめ").replace(":\n", ":  \n"),
}


def test_japanese_names_make_paths_and_keep_their_order():
    found = jobs(NIGHTLY)
    assert list(found) == ["抽出🌙", "集計/店舗[東京]", "集計/店舗[大阪]"]
    assert found["抽出🌙"].step.command == "echo 開始\n./extract.sh\n"
    assert found["抽出🌙"].step.exec_agent == "!class1"
    assert found["集計/店舗[大阪]"].parent.parent.after == (0,)


@pytest.mark.parametrize("how", SAVED)
def test_a_file_means_the_same_however_it_was_saved(how):
    assert read(SAVED[how](NIGHTLY).encode()).plan == read(NIGHTLY).plan


@pytest.mark.parametrize("encoding", ["shift_jis", "euc_jp", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_the_fix(encoding):
    [error] = errors("jobs:\n  抽出: {command: x}\n".encode(encoding))
    assert "Save the file as UTF-8" in error


@pytest.mark.parametrize("typed", ["no", "on", "010", "0x1F", "1e3", "12:30", "1.10", "true", "2027-01-02", "1_000"])
def test_text_arrives_as_typed(typed):
    text = "name: X\njobs:\n  X:\n    for_each:\n    - X\n    command: X\n    env:\n      A: X".replace("X", typed)
    [(path, job)] = jobs(text).items()
    assert (read(text).plan.name, path) == (typed, f"{typed}[{typed}]")
    assert (job.step.command, job.step.env) == (typed, {"A": typed})


def test_a_key_with_no_value_is_left_out_but_a_variable_is_set():
    step = jobs("jobs:\n  a:\n    command: x\n    after:\n    workdir: null\n    env:\n      A:\n      B: ~")["a"].step
    assert (step.after, step.workdir, step.env) == ((), "", {"A": "", "B": "~"})


def test_a_tilde_as_workdir_is_not_dropped():
    assert jobs("jobs:\n  a:\n    command: x\n    workdir: ~")["a"].step.workdir == "~"


@pytest.mark.parametrize("typed", ["!class1", "!", "!a-b.c_d", "agent1!class1", "agent1!"])
def test_an_unquoted_exec_agent_is_read_as_typed(typed):
    assert jobs(f"jobs:\n  a:\n    exec_agent: {typed}\n    command: x")["a"].step.exec_agent == typed
    assert jobs(f"jobs: {{a: {{exec_agent: {typed}, command: x}}}}")["a"].step.exec_agent == typed


@pytest.mark.parametrize(
    "line",
    [
        "command: ! grep -q x f",
        "command: !grep",
        "command: !!str x",
        "description: !important",
        "env: !secret {A: b}",
        "env: {A: !b c}",
        "exec_agent: !a%41",
        "exec_agent: !a#b",
        "exec_agent: !a!b",
        "exec_agent: !!a",
        "exec_agent: !<a>",
        "exec_agent: ! class1",
        "exec_agent: !class1 more",
        "exec_agent: !クラス",
        "env: {exec_agent: !class1}",
    ],
)
def test_any_other_tag_is_an_error_that_says_to_quote(line):
    found = errors(f"jobs:\n  a:\n    {line}\n" + ("" if "command" in line else "    command: x\n"))
    assert len(found) == 1
    assert found[0].startswith("net.yaml:3: ")
    assert "quotes" in found[0]


def test_anchors_and_merges_work_and_own_keys_win():
    found = jobs("""
        jobs:
          a: &base {command: base, workdir: /base, env: &env {A: 1}}
          b: &other {command: other, user: batch, env: {<<: *env, B: 2}}
          c: {workdir: /own, <<: [*base, *other]}
          d: *base
    """)
    c = found["c"].step
    assert (c.command, c.workdir, c.user, c.env) == ("base", "/own", "batch", {"A": "1"})
    assert found["b"].step.env == {"A": "1", "B": "2"}
    assert found["d"].step.command == "base"


@pytest.mark.parametrize("options", [{}, {"indent": "\t"}, {"ensure_ascii": False, "separators": (",", ":")}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_json_gives_the_same_plan_as_yaml(options, encoding):
    first = {"description": "売上を取り出す", "command": "echo 開始\n./extract.sh\n", "exec_agent": "!class1"}
    store = {"for_each": ["東京", "大阪"], "command": './load.sh "$JOBNET_ITEM"', "workdir": None}
    units = {"抽出🌙": first, "集計": {"after": ["抽出🌙"], "jobs": {"店舗": store}}}
    text = json.dumps({"name": "夜間", "exec_agent": "agent1", "jobs": units}, **options).replace("\n", "\r\n")
    assert read(text.encode(encoding), source="net.JSON").plan == read(NIGHTLY).plan


def test_the_name_defaults_to_the_files_stem():
    assert read("jobs: {a: {command: x}}", source="batch/month.end.yaml").plan.name == "month.end"


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("9..11", ["9", "10", "11"]),
        ("008..010", ["008", "009", "010"]),
        ("0..1", ["0", "1"]),
        ("3 .. 3", ["3"]),
        ("[tokyo, 010, no, a/b c]", ["tokyo", "010", "no", "a/b c"]),
    ],
)
def test_for_each_makes_one_copy_for_each_item(typed, items):
    found = jobs(f"jobs:\n  a:\n    for_each: {typed}\n    command: x")
    assert list(found) == [f"a[{item}]" for item in items]
    assert [resolve(job, "here", {}).env["JOBNET_ITEM"] for job in found.values()] == items


def test_for_each_copies_a_jobnet_and_the_nearest_item_wins():
    found = jobs("jobs: {n: {for_each: [a, b], jobs: {x: {command: x}, y: {for_each: 1..1, command: y}}}}")
    items = {path: resolve(job, "here", {}).env["JOBNET_ITEM"] for path, job in found.items()}
    assert list(items.items()) == [("n[a]/x", "a"), ("n[a]/y[1]", "1"), ("n[b]/x", "b"), ("n[b]/y[1]", "1")]


@pytest.mark.parametrize("saved", ["東京\n010\n", "\ufeff東京\r\n010", "\n 東京\u3000\n\n010\t\n\n", "東京\r010\r"])
def test_a_file_of_items_is_read_however_it_was_saved(tmp_path, saved):
    (tmp_path / "stores.txt").write_bytes(saved.encode())
    found = jobs("jobs: {a: {for_each: {file: stores.txt}, command: x}}", folder=tmp_path)
    assert list(found) == ["a[東京]", "a[010]"]


def test_env_and_workdir_pass_down_and_the_nearest_wins_name_by_name():
    found = jobs("""
        env: {A: root, B: root, C: root}
        workdir: /root
        jobs:
          outside: {command: x}
          net:
            env: {B: net, C: net}
            workdir: /net
            jobs:
              inside: {command: x, env: {C: job}}
    """)
    outside, inside = (resolve(job, "here", {}) for job in found.values())
    assert (outside.workdir, outside.env) == ("/root", {"A": "root", "B": "root", "C": "root"})
    assert (inside.workdir, inside.env) == ("/net", {"A": "root", "B": "net", "C": "job"})


def test_after_may_name_a_later_sibling_with_or_without_brackets():
    found = jobs("jobs: {a: {after: c, command: x}, b: {after: [a, c, a], command: x}, c: {after: [], command: x}}")
    assert [job.after for job in found.values()] == [(2,), (0, 2), ()]
