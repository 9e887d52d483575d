"""Jobs whose `exec_agent` names a host group."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from jobnet.errors import InputError
from jobnet.model.messages import Ended
from jobnet.model.states import UNDER_WAY, Reason
from tests.manager.engine.farm import TIMEOUT_S, Farm


def copies(count, exec_agent="app", **keys):
    return {"j": {"for_each": f"1..{count}", "exec_agent": exec_agent, **keys}}


def one(exec_agent="app", **keys):
    return {"j": {"exec_agent": exec_agent, **keys}}


def hosts_of(farm):
    return "".join(host for _, host in farm.starts)


def test_each_job_goes_to_the_member_that_is_least_loaded_for_its_limit():
    run = (farm := Farm({"a": 2, "b": 4})).submit(copies(7))

    assert "".join(run.record(f"j[{number}]").host for number in range(1, 7)) == "babbab"
    assert run["j[7]"] == "pending"
    assert run.snapshot().status().job("j[7]").message == "Waits for a member of the group app with a free slot."
    run.end("j[2]")
    assert farm.starts[-1] == ("j[7]", "a")
    assert len(farm.sent) == 7


def test_only_a_member_that_is_ready_and_has_the_class_takes_a_job():
    farm = Farm({"a": {"x": 9}, "b": {"x": 9}, "c": {"x": 9}, "d": 9, "e": {"x": 0}, "f": {"x": 9, "": 2}})
    farm.hosts["a"].drained, farm.hosts["b"].in_trouble, farm.offline = True, True, {"c"}

    farm.submit(copies(3, "app!x"))

    assert (hosts_of(farm), len(farm.sent)) == ("ff", 2)


def test_jobs_that_name_a_member_count_towards_its_load_but_not_while_they_wait_in_another_class():
    farm = Farm({"a": {"": 2, "x": 1}})
    farm.submit(copies(5, "a!x"))

    run = farm.submit(copies(2))

    assert (run.states("j[1] j[2]"), len(farm.sent)) == ("running pending", 6)


def test_a_member_that_turns_out_full_hands_the_job_back_with_no_retry_notice_or_refusal():
    farm = Farm({"a": 1, "b": 1}, resources={"db": 1})
    farm.submit(one()).finish()
    farm.hosts["a"].arrive("unknown to the manager", "")
    farm.notice_causes.clear()

    run = farm.submit(copies(2, uses="db", max_parallel=1, retry={"times": 1, "on": "failed_to_start"}))

    record = run.record("j[1]")
    assert (record.state, record.host, record.attempt, record.retries) == ("running", "b", 2, 0)
    assert run.sent == ["j[1]", "j[1]"]  # It kept its permit and its resource.
    assert not (farm.notice_causes or farm.refusals or farm.history)


def test_a_job_that_is_handed_back_keeps_its_place_in_line():
    first = (farm := Farm({"a": 1})).submit(one())
    older = farm.submit({"older": {"exec_agent": "app"}})
    farm.pass_time(1)
    farm.submit({"newer": {"exec_agent": "app"}})
    farm.pass_time(1)
    farm.hosts["a"].drained = True
    first.end("j")
    assert (older["older"], older.record("older").attempt) == ("pending", 1)

    farm.hosts["a"].drained = False
    farm.pass_time(1)

    assert farm.end_each_in_turn() == ["j", "older", "newer"]


def test_a_member_that_takes_nothing_is_asked_less_and_less_often():
    farm = Farm({"a": 1})
    farm.hosts["a"].paused = True
    run = farm.submit(one())

    for _ in range(600):
        farm.pass_time(0.5)

    assert run["j"] == "pending"
    assert 10 < run.record("j").attempt < 20


@pytest.mark.parametrize("is_drained", [False, True])
def test_a_job_that_was_sent_to_a_member_gone_silent_is_taken_back(is_drained):
    (farm := Farm({"a": 2, "b": 1})).submit(one()).finish()
    farm.offline, farm.hosts["a"].drained = {"a"}, is_drained
    run = farm.submit(one())
    assert (run["j"], run.record("j").host) == ("sent", "a")

    farm.fail_over()
    farm.pass_time(1)

    assert (run["j"], run.record("j").host, farm.inboxes["a"]) == ("running", "b", {})


def test_a_job_whose_member_gives_its_slot_back_goes_to_another():
    run = (farm := Farm({"a": 2, "b": 1})).submit(one())
    farm.pass_time(1)

    run.report(Ended(run.attempt("j"), "failed_to_start", Reason.HANDED_BACK))
    farm.pass_time(1)

    assert (run["j"], run.record("j").host) == ("running", "b")


def test_a_job_that_is_lost_with_its_member_goes_to_no_other():
    run = (farm := Farm({"a": 1, "b": 1})).submit(one(retry={"times": 2, "on": ["failed", "failed_to_start"]}))

    run.lose("j")

    assert (run["j"], hosts_of(farm)) == ("lost", "a")


def test_a_job_that_is_handed_back_while_being_killed_ends_killed():
    (farm := Farm({"a": 1})).submit(one()).finish()
    farm.offline = {"a"}
    run = farm.submit(one())
    farm.engine.runs[run.id].unit_at("j").record.pending_end_state = "killed"

    run.end_as("j", "failed_to_start", "handed_back")

    assert (run["j"], run.record("j").reason) == ("killed", "requested")


def test_a_retry_may_go_to_another_member():
    run = (farm := Farm({"a": 1, "b": 1})).submit(one(retry={"times": 1, "delay": "5s"}))
    run.end("j", 1)
    farm.hosts["a"].drained = True

    farm.pass_time(5)

    assert hosts_of(farm) == "ab"


@pytest.mark.parametrize(
    ("offline", "reason", "words"),
    [
        ({"a", "b"}, "host_unreachable", "No member of the group app is online. Start jobnet-agent on a and b."),
        ({"a"}, "unknown_class", 'No online member of the group app defines class "x". Add it to an agent'),
    ],
)
def test_a_group_with_no_member_to_be_had_times_out_for_each_job(offline, reason, words):
    farm = Farm({"a": {"x": 1}, "b": 1})
    farm.offline = offline
    first = farm.submit(one("app!x"))
    farm.pass_time(10)
    second = farm.submit(one("app!x", priority=5))

    farm.pass_time(TIMEOUT_S - 11)
    assert first["j"] == "pending"
    farm.pass_time(1)
    assert (first["j"], first.record("j").reason, second["j"]) == ("failed_to_start", reason, "pending")
    assert first.record("j").message.startswith(f"It waited 1m for a member. {words}")
    farm.pass_time(10)
    assert (second["j"], len(farm.refusals)) == ("failed_to_start", 2)


def test_a_timeout_is_retried_like_that_of_a_silent_host():
    farm = Farm({"a": 1})
    farm.offline = {"a"}
    run = farm.submit(one(retry={"times": 1, "on": "failed_to_start"}))
    farm.pass_time(TIMEOUT_S)

    farm.offline = set()
    farm.pass_time(TIMEOUT_S)

    assert (run["j"], run.record("j").retries) == ("running", 1)


@pytest.mark.parametrize("obstacle", ["drained", "in_trouble", "full", "pause"])
def test_no_job_times_out_while_a_member_will_come(obstacle):
    farm = Farm({"a": 0 if obstacle == "full" else 1, "b": 1})
    farm.offline = {"b"} if obstacle == "full" else {"a", "b"}
    farm.hosts["a"].drained, farm.hosts["a"].in_trouble = obstacle == "drained", obstacle == "in_trouble"
    run = farm.submit(one())
    if obstacle == "pause":
        farm.pause()
    farm.pass_time(10 * TIMEOUT_S)

    farm.hosts["a"].drained = farm.hosts["a"].in_trouble = False
    farm.offline = {"a", "b"}
    if obstacle == "pause":
        farm.resume()
    farm.pass_time(1)
    farm.pass_time(TIMEOUT_S - 1)
    assert run["j"] == "pending"
    farm.pass_time(1)
    assert run["j"] == "failed_to_start"


def test_a_name_that_is_both_a_host_and_a_group_gets_no_job():
    run = (farm := Farm({"a": 1, "app": 1}, {"app": ["a"]})).submit(one())

    farm.pass_time(TIMEOUT_S)

    assert (run["j"], farm.sent) == ("failed_to_start", {})
    assert "app is both a host and a group" in run.record("j").message


def test_waiting_jobs_follow_the_groups_of_the_manager_that_leads():
    farm = Farm({"a": 0, "b": 1}, {"app": ["a"], "old": ["a"]})
    run = farm.submit({"edited": {"exec_agent": "app"}, "removed": {"exec_agent": "old"}})

    farm.groups = {"app": ["b"]}
    farm.fail_over()
    farm.settle()

    assert farm.starts == [("edited", "b")]
    assert (run["removed"], run.record("removed").host, run.record("removed").host_group) == ("sent", "old", None)


def test_a_wait_for_a_file_needs_no_slot_or_class_and_moves_when_its_member_is_given_up_on():
    farm = Farm({"a": 0, "b": 0})
    run = farm.submit(one("app!x", wait_for={"file": "/in/x"}, timeout="1h"))
    farm.offline = {"a"}
    farm.pass_time(1800)

    run.end_as("j", "failed_to_start", "host_unreachable")
    assert hosts_of(farm) == "ab"
    farm.pass_time(1800)
    assert (run["j"], run.record("j").reason) == ("killed", "timeout")


def test_a_wait_for_a_file_times_out_in_line_too():
    farm = Farm({"a": 1})
    farm.hosts["a"].drained = True
    run = farm.submit(one(wait_for={"file": "/in/x"}, timeout="1h"))

    farm.pass_time(3600)

    assert (run["j"], run.record("j").message) == ("killed", "/in/x did not arrive within the timeout of 1h.")


def test_a_group_is_read_only_while_jobs_depend_on_it():
    run = (farm := Farm({"a": 1})).submit(copies(2))
    run.finish()
    farm.pass_time(1)
    readings = farm.readings

    farm.submit(one("a"))
    farm.pass_time(100)

    assert (farm.readings, farm.engine.next_wake()) == (readings, None)


def random_job(dice):
    job = {
        "exec_agent": dice.choice(["app", "app", "app!x", "pair", "a", "b!x"]),
        "priority": dice.choice([0, 0, 5, -5]),
    }
    return job | dice.choice([{}, {}, {"uses": "db"}, {"for_each": "1..4", "max_parallel": 2}, {"retry": {"times": 1}}])


def disturb(farm, runs, dice):
    host, run = farm.hosts[name := dice.choice("abc")], dice.choice(runs)
    match dice.choice(["end"] * 5 + ["order"] * 4 + ["drain", "silence", "stranger", "pause", "fail over", "time"]):
        case "end" if running := sorted(host.running.keys() & farm.sent.keys()):
            farm.report(Ended(dice.choice(running), exit_code=dice.choice([0, 0, 1]), pid=42, ran_ms=0))
        case "order":
            action = dice.choice(["kill", "hold", "release", "release", "skip", "rerun", "priority", "priority"])
            with suppress(InputError):
                run.order(action, dice.choice([unit.path for unit in run.root.walk()]), priority=dice.randint(-9, 9))
        case "drain":
            host.drained = not host.drained
        case "silence":
            farm.offline ^= {name}
        case "stranger":
            host.leave("stranger") if "stranger" in host.running else host.arrive("stranger", "", from_group=True)
        case "pause":
            farm.pause() if farm.pauses.since is None else farm.resume()
        case "fail over":
            farm.fail_over()
        case "time":
            farm.pass_time(dice.choice([0.1, 1, 20]))
    farm.settle()


def test_whatever_happens_no_job_is_in_two_places_no_slot_is_forgotten_and_every_run_ends():
    seen = Counter()
    for seed in range(60):
        dice, hosts = random.Random(seed), {"a": {"": 2, "x": 1}, "b": {"": 1, "x": 1}, "c": 1}
        farm = Farm(hosts, {"app": ["a", "b", "c"], "pair": ["b", "c"]}, {"db": 2})
        runs = [farm.submit({f"j{number}": random_job(dice) for number in range(5)}) for _ in range(3)]
        for _ in range(50):
            disturb(farm, runs, dice)
            jobs = [job for run in farm.engine.runs.values() for job in run.units if job.kind == "job"]
            live = [job for job in jobs if job.record.state in UNDER_WAY]
            on_hosts = [
                attempt for name, host in farm.hosts.items() for attempt in (*host.running, *farm.inboxes[name])
            ]
            assert {*on_hosts} - {"stranger"} <= {job.attempt for job in live}
            assert sum(bool(job.step.uses) for job in live) <= 2
            assert all(count <= 2 for count in Counter(job.parent for job in live if job.is_copy).values())
            assert not any(job.record.reason is Reason.HANDED_BACK for job in jobs)
            seen["handed back"] += any(job.record.awaits_member_since and job.record.attempt > 1 for job in jobs)
        calm_down(farm, runs)
        assert not farm.open_runs, seed
        assert Counter(farm.submit(copies(5)).states("j[1] j[2] j[3] j[4] j[5]").split())["running"] == 4, seed
    assert seen["handed back"]


def calm_down(farm, runs):
    farm.offline = set()
    for host in farm.hosts.values():
        host.drained = False
        host.leave("stranger")
    if farm.pauses.since is not None:
        farm.resume()
    for run in runs:
        for unit in run.root.walk():
            if run.record(unit.path).held and run[unit.path] == "pending":
                run.order("release", unit.path)
    for _ in range(4):
        farm.pass_time(30)
        farm.end_each_in_turn()
