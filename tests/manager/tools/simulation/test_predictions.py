"""What `jobnet simulate --json` predicts."""

import pytest

ONE_SLOT = "hosts: {a: {max_running: 1}}"
TIGHT = "hosts: {agent1: {classes: {db: {max_running: 2, max_waiting: 3}}}}"
STORES = "jobs: {store: {for_each: 1..400, exec_agent: agent1!db, command: x, estimate: 10m}}"


@pytest.fixture
def predict(simulate):
    return lambda night, *more, **files: simulate("night.yaml", "--json", *more, night=night, **files)


def test_jobs_follow_their_order_and_nothing_is_run(predict, tmp_path):
    done = predict("""
        jobs:
          a: {command: touch ran, estimate: 10m}
          b: {command: x, estimate: 30m}
          c: {after: [a, b], jobs: {d: {command: x, estimate: 90s}}}
    """)
    assert done.times() == {"a": (0, 10), "b": (0, 30), "c/d": (30, 31.5)}
    assert done.json["makespan_s"] == 1890
    assert not (tmp_path / "ran").exists()


def test_a_tight_class_refuses_jobs_and_says_what_room_it_needs(predict):
    answer = predict(STORES, cluster=TIGHT).json
    limit = answer["limits"]["agent1!db"]
    assert [limit[key] for key in ("peak_running", "peak_waiting", "refused", "max_waiting_needed")] == [2, 3, 395, 398]
    assert answer["limits"]["agent1"]["refused"] == 0
    [run] = answer["runs"]
    assert run["state"] == "failed"
    assert [job["reason"] for job in run["jobs"]] == [None] * 5 + ["class_waiting_full"] * 395


def test_the_room_needed_counts_jobs_that_a_refusal_kept_from_being_sent(predict):
    night = """
        jobs:
          first: {for_each: 1..2, command: x, estimate: 1m}
          then: {after: first, for_each: 1..9, command: x, estimate: 1m}
    """
    limit = predict(night, cluster="hosts: {a: {max_running: 1, max_waiting: 0}}").json["limits"]["a"]
    assert (limit["refused"], limit["max_waiting_needed"]) == (1, 8)


def test_jobs_of_no_length_are_all_decided_before_one_frees_its_slot(predict):
    assert predict(STORES.replace("10m", "0s"), cluster=TIGHT).json["limits"]["agent1!db"]["refused"] == 395


@pytest.mark.parametrize("key", ["max_parallel: 2", "uses: db"])
def test_max_parallel_and_resources_keep_jobs_back(predict, key):
    done = predict(
        f"jobs: {{j: {{for_each: 1..3, {key}, command: x, estimate: 5m}}}}",
        cluster="{hosts: {a: {}}, resources: {db: 2}}",
    )
    assert done.times() == {"j[1]": (0, 5), "j[2]": (0, 5), "j[3]": (5, 10)}


def test_a_timeout_counts_from_the_start_and_brings_retries_and_handlers(predict):
    night = """
        jobs:
          first: {command: x, estimate: 1h}
          slow: {command: x, estimate: 1h, timeout: 10m, retry: {times: 1, delay: 5m, on: timeout}}
          repair: {after: slow, when: failed, command: x, estimate: 1m}
    """
    done = predict(night, cluster=ONE_SLOT)
    assert done.times() == {"first": (0, 60), "slow": (75, 85), "repair": (85, 86)}
    slow = done.json["runs"][0]["jobs"][1]
    assert (slow["state"], slow["reason"], slow["attempt"]) == ("killed", "timeout", 2)


def test_a_refused_job_gets_in_on_a_retry(predict):
    night = "jobs: {j: {for_each: 1..2, command: x, estimate: 5m, retry: {times: 3, delay: 2m, on: failed_to_start}}}"
    done = predict(night, cluster="hosts: {a: {max_running: 1, max_waiting: 0}}")
    assert done.times()["j[2]"] == (6, 11)
    assert done.json["limits"]["a"]["refused"] == 3


def test_runs_compete_for_hosts_and_keep_the_order_of_the_arguments(simulate):
    night = "jobs: {j: {command: x, estimate: 2h}}"
    done = simulate("late.yaml@90m", "early.yaml", "--json", late=night, early=night, cluster=ONE_SLOT)
    assert [done.times(0), done.times(1)] == [{"j": (120, 240)}, {"j": (0, 120)}]


@pytest.mark.parametrize(("overlap", "second", "path"), [("queue", {"j": (60, 120)}, 2), ("skip", {}, 1)])
def test_overlap_holds_between_runs_of_one_name(predict, overlap, second, path):
    done = predict(f"{{overlap: {overlap}, jobs: {{j: {{command: x, estimate: 1h}}}}}}", "night.yaml@10m")
    assert done.times(1) == second
    assert len(done.json["critical_path"]) == path


def test_a_wait_for_another_file_of_the_batch_is_played_out(predict):
    night = """
        jobs:
          early: {wait_for: {jobnet: close}}
          long: {after: early, command: x, estimate: 10m}
          late: {after: long, wait_for: {jobnet: close}}
    """
    done = predict(night, "close.yaml", close="jobs: {books: {command: x, estimate: 1h}}")
    assert done.times() == {"early": (0, 60), "long": (60, 70), "late": (70, 70)}
    assert [link["path"] for link in done.json["critical_path"]] == ["books", "long", "late"]


def test_holds_and_waits_hold_no_slot_and_are_told_as_assumptions(predict):
    night = """
        jobs:
          there: {wait_for: {file: /in/a}}
          coming: {wait_for: {file: /in/b}, estimate: 20m}
          other: {wait_for: {jobnet: close}, estimate: 30m}
          too_late: {wait_for: {file: /in/c}, estimate: 3h, timeout: 1h}
          held: {hold: true, command: x, estimate: 1m}
    """
    done = predict(night, cluster=ONE_SLOT)
    assert done.times() == {"there": (0, 0), "coming": (0, 20), "other": (0, 30), "too_late": (0, 60), "held": (0, 1)}
    assert done.json["makespan_s"] == 3600
    told = dict(text.split(": ") for text in done.json["assumptions"][1:])
    assert list(told.values()) == ["held.", "coming, too_late and other.", "there."]


def test_a_job_succeeds_with_its_own_code_and_its_outputs_have_values(predict):
    night = """
        vars: {WHERE: b}
        jobs:
          count: {command: x, estimate: 1m, exit_codes: {success: 3}, outputs: [ROWS, WHERE]}
          load: {after: count, when: {exit_code: 3}, env: {N: "${ROWS}"}, exec_agent: "${WHERE}",
                 command: x, estimate: 1m}
    """
    load = predict(night, cluster="hosts: {a: {}, b: {}}").json["runs"][0]["jobs"][1]
    assert (load["state"], load["host"]) == ("succeeded", "b")


def test_unknown_hosts_and_classes_fail_their_jobs(predict):
    night = "jobs: {h: {exec_agent: z, command: x, estimate: 1m}, c: {exec_agent: a!z, command: x, estimate: 1m}}"
    assert [job["reason"] for job in predict(night).json["runs"][0]["jobs"]] == ["host_unreachable", "unknown_class"]


def test_a_paused_class_means_no_end(predict):
    answer = predict(STORES, cluster="hosts: {agent1: {classes: {db: {max_running: 0}}}}").json
    assert answer["makespan_s"] is None
    assert {(job["state"], job["reason"]) for job in answer["runs"][0]["jobs"]} == {("waiting", "class_running_full")}


def test_a_sweep_has_unbounded_waiting_and_moves_the_hosts_default_with_the_class(predict):
    points = predict(STORES, "--sweep", "Agent1!db=100,0..2", cluster=TIGHT).json["sweep"]
    rows = [(point["max_running"], point["makespan_s"], point["max_waiting_needed"]) for point in points]
    assert rows == [(0, None, 400), (1, 240_000, 399), (2, 120_000, 398), (100, 2400, 300)]


def test_set_reaches_the_files_that_have_the_variable(predict):
    night = '{vars: {H: a}, jobs: {j: {exec_agent: "${H}", command: x, estimate: 1m}}}'
    files = {"other": "jobs: {j: {command: x, estimate: 1m}}", "cluster": "hosts: {a: {}, b: {}}"}
    runs = predict(night, "other.yaml", "--set", "H=b", **files).json["runs"]
    assert [run["jobs"][0]["host"] for run in runs] == ["b", "a"]
    assert predict(night, "other.yaml", "--set", "TYPO=b", **files).status == 2


CLOCKED = """
    schedule: {cron: 0 22 * * *, timezone: Europe/Berlin}
    deadline: "31:00"
    jobs:
      load: {command: x, estimate: 3h, deadline: "24:00"}
      send: {after: load, not_before: "30:00", command: x, estimate: 30m}
"""


def test_clock_times_count_from_the_tick_or_from_the_start_that_is_given(predict):
    done = predict(CLOCKED, "--date", "2027-03-10")
    assert done.times() == {"load": (0, 180), "send": (480, 510)}
    assert (done.json["runs"][0]["late"], done.json["runs"][0]["overdue"]) == (True, ["load"])
    assert [link["waiting_s"] for link in done.json["critical_path"]] == [0, 5 * 3600]
    assert predict(CLOCKED, "--date", "2027-03-27").times()["send"] == (420, 450)  # The clocks go forward.
    early = predict(CLOCKED, "--date", "2027-03-10", "--start", "20:00")
    assert (early.times()["send"], early.json["runs"][0]["late"]) == ((600, 630), False)
    assert "--start must be a time" in predict(CLOCKED, "--start", "8pm").err


def test_the_report_tells_which_deadlines_are_met(simulate):
    told = simulate("night.yaml", "--date", "2027-03-10", night=CLOCKED).out
    assert "30m within its deadline of 07:00 on 2027-03-11" in told
    assert "load would miss a deadline of 00:00 on 2027-03-11" in told
    assert "starts at 2027-03-10 22:00 CET" in told


def test_a_wait_for_a_unit_ends_with_that_unit_and_earlier_dates_are_not_awaited(predict):
    night = """
        jobs:
          before: {wait_for: {jobnet: night, date: previous}}
          books: {after: before, wait_for: {jobnet: close, unit: books}}
          long: {after: books, command: x, estimate: 5h}
    """
    close = "jobs: {books: {command: x, estimate: 1h}, rest: {after: books, command: x, estimate: 1h}}"
    done = predict(night, "close.yaml", close=close)
    assert done.times() == {"before": (0, 0), "books": (0, 60), "long": (60, 360)}
    assert [(link["run"], link["path"]) for link in done.json["critical_path"]] == [
        ("close", "books"),
        ("night", "long"),
    ]
