"""What `jobnet simulate` tells a person: in the terminal, on the page, and when the input is wrong."""

import re
from pathlib import Path

import pytest

from jobnet_manager.tools.simulation import virtual_cluster
from tests.support.processes import CHECKOUT

RETAIL = CHECKOUT / "examples/retail-close"
TIGHT = "hosts: {a: {classes: {db: {max_running: 2, max_waiting: 3}}}}"
NIGHT = """
deadline: 1h
jobs:
  store: {for_each: 1..20, exec_agent: a!db, command: x, estimate: 10m}
  close: {after: store, command: x, estimate: 5m}
"""


def rows(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


def test_the_report_leads_with_the_end_the_failures_and_the_limit_that_would_save_them(simulate):
    done = simulate("night.yaml", night=NIGHT, cluster=TIGHT)
    assert done.out.splitlines()[:5] == [
        "The batch ends after 30m, but 15 of its 21 jobs fail.",
        "night fails at 30m, with 1 job skipped.",
        "15 jobs would fail to start: store[6], store[7], store[8] and 12 more. a!db has no waiting place left.",
        "Raise max_waiting of a!db from 3 to 18. It refuses 15 attempts.",
        "With that room, night succeeds at 1h45m, 45m past its deadline of 1h.",
    ]


def test_the_page_lists_every_job_that_would_fail_to_start(simulate):
    simulate("night.yaml", "--html", "r.html", night=NIGHT, cluster=TIGHT)
    listing = Path("r.html").read_text().partition("15 jobs that would fail to start")[2].partition("</details>")[0]
    assert re.findall(r"store\[(\d+)\]", listing) == [str(number) for number in range(6, 21)]


def test_the_critical_path_is_split_into_running_and_waiting(simulate):
    out = simulate("night.yaml", night=NIGHT, cluster=TIGHT.replace("3", "18")).out
    assert out.startswith("The batch ends after 1h45m, but it misses a deadline.")
    assert "Critical path: 15m running and 1h30m waiting" in out
    assert ["store[20]", "1h40m", "10m", "1h30m", "a slot on a!db"] in rows(out)


@pytest.mark.parametrize(("running", "waiting", "status"), [(2, 3, 1), (2, 18, 1), (4, 18, 0)])
def test_only_strict_exits_1_for_a_failure_or_a_missed_deadline(simulate, running, waiting, status):
    cluster = f"hosts: {{a: {{classes: {{db: {{max_running: {running}, max_waiting: {waiting}}}}}}}}}"
    assert simulate("night.yaml", night=NIGHT, cluster=cluster).status == 0
    assert simulate("night.yaml", "--strict", cluster=cluster).status == status


def test_a_batch_that_never_ends_says_what_is_stuck(simulate):
    done = simulate("night.yaml", "--html", "r.html", "--sweep", "a!db=0", night=NIGHT, cluster=TIGHT.replace("2", "0"))
    assert done.out.startswith("The batch never ends.")
    assert "3 jobs would wait for ever: store[1], store[2] and store[3]. a!db has a max_running of 0." in done.out
    assert "The batch never ends." in Path("r.html").read_text()


def test_the_retail_example_is_sized_as_the_manual_says(simulate):
    cluster = (RETAIL / "cluster.yaml").read_text()
    out = simulate(str(RETAIL / "jobnet.yaml"), "--sweep", "app!pricing=4..9", cluster=cluster).out
    manual = (RETAIL.parents[1] / "docs/simulate.md").read_text()
    assert out.startswith("The batch ends after 2h42m.")
    assert out[: out.index("\nAssumed")] in manual


def test_jobs_without_a_duration_are_listed_unless_they_would_not_run(simulate):
    night = """
        jobs:
          timed: {command: x, estimate: 1m}
          part: {for_each: 1..50, command: x}
          last: {after: part, command: x}
          repair: {after: timed, when: failed, command: x}
    """
    done = simulate("night.yaml", night=night)
    assert (done.status, done.out) == (2, "")
    assert done.err.splitlines()[:3] == ["No duration is known for 51 jobs:", "  part[1] and 49 like it", "  last"]
    assert "--default-estimate" in done.err
    out = simulate("night.yaml", "--default-estimate", "2m").out
    assert "Given the default estimate of 2m: part[1], part[2], part[3] and 48 more." in out


def test_a_host_that_an_output_decides_is_not_guessed(simulate):
    night = """
        jobs:
          pick: {command: x, estimate: 1m, outputs: H}
          work: {after: pick, exec_agent: "db-${H}", command: x, estimate: 1m}
    """
    done = simulate("night.yaml", night=night)
    assert done.status == 2 and "Where work runs depends on an earlier job's output" in done.err


def test_endless_retrying_is_refused(simulate, monkeypatch):
    monkeypatch.setattr(virtual_cluster, "MOST_RETRIES", 50)
    night = "jobs: {j: {command: x, estimate: 2m, timeout: 1m, retry: {times: 100, on: timeout}}}"
    done = simulate("night.yaml", night=night)
    assert done.status == 2 and "retry over 50 times" in done.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["night.yaml@90"], "needs a unit"),
        (["night.yaml@22:00"], "is not a duration"),
        (["absent.yaml@5m"], "absent.yaml"),
        (["night.yaml", "--default-estimate", "5"], "needs a unit"),
        (["night.yaml", "--sweep", "a!db"], "takes the form"),
        (["night.yaml", "--sweep", "a!db=8..2"], "takes the form"),
        (["night.yaml", "--sweep", "a!db=1,x"], "takes the form"),
        (["night.yaml", "--sweep", "a!db=1..999999999"], "at most 256 values"),
        (["night.yaml", "--sweep", "a!dbs=1..2"], 'Did you mean "a!db"?'),
        (["night.yaml", "--html", "cluster.yaml"], "would overwrite cluster.yaml"),
        (["night.yaml", "--html", "absent/r.html"], "cannot write absent/r.html"),
    ],
)
def test_bad_input_is_named(simulate, arguments, words):
    done = simulate(*arguments, night=NIGHT, cluster=TIGHT)
    assert done.status == 2 and words in done.err
    assert Path("cluster.yaml").read_text() == TIGHT


def test_an_at_sign_may_be_part_of_a_files_name(simulate):
    files = {"v@2": "{name: v, jobs: {j: {command: x, estimate: 1m}}}"}
    assert simulate("v@2.yaml", "v@2.yaml@1h", "--json", **files).json["makespan_s"] == 3660


def test_the_page_stands_alone_and_keeps_names_as_text(simulate):
    night = NIGHT.replace("store", '"<img src=x>"')
    done = simulate("night.yaml", "--html", "r.html", "--sweep", "a!db=1..6", "--json", night=night, cluster=TIGHT)
    page = Path("r.html").read_text()
    assert done.json["makespan_s"] == 1800
    assert not re.search(r"<(img|script|link)|href=|url\(", page)
    assert "&lt;img src=x&gt;[5]: succeeded, waited 20m, ran 10m" in page
    assert "waiting: up to 3 of 3" in page
    assert (page.count("<circle"), page.count('<circle class="late"')) == (6, 3)


def test_a_batch_that_fails_meets_no_deadline_at_any_value(simulate):
    night = NIGHT.replace("estimate: 5m", "estimate: 5m, timeout: 1m")
    done = simulate("night.yaml", "--sweep", "a!db=2..6", night=night, cluster=TIGHT)
    assert "Sweep of a!db: the batch ends well at no value\n" in done.out
    assert ["6", "41m, failed", "14"] in rows(done.out)
    points = simulate("night.yaml", "--sweep", "a!db=2..6", "--json", cluster=TIGHT).json["sweep"]
    assert [point["ends_well"] for point in points] == [False] * 5


def test_each_run_of_one_file_has_its_own_refusals_and_deadline(simulate):
    night = "{deadline: 1h, jobs: {store: {for_each: 1..5, exec_agent: a!db, command: x, estimate: 15m}}}"
    files = ["night.yaml", "night.yaml@10m", "night.yaml@10m", "night.yaml@50m"]
    out = simulate(*files, "--html", "r.html", night=night, cluster=TIGHT).out
    assert "night succeeds at 45m" in out and "night@10m#2 fails" in out
    assert re.findall(r"5 jobs would fail to start: (\S+): store", out) == ["night@10m", "night@10m#2"]
    assert re.findall(r">(deadline of [^<]+)</text>", Path("r.html").read_text())[:3] == [
        "deadline of night",
        "deadline of night@10m and night@10m#2",
        "deadline of night@50m",
    ]
