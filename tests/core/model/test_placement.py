"""Which host and class a job's `exec_agent`, and its jobnets', come to."""

import json

import pytest

from jobnet.model.resolution import CannotStart, resolve
from tests.support.jobnet_text import errors, jobs, read


def nested(*exec_agents):
    """From the root's down to the job's own. None leaves the key out."""
    unit = {"command": "x"}
    for exec_agent in reversed(exec_agents):
        root = unit if exec_agent is None else unit | {"exec_agent": exec_agent}
        unit = {"jobs": {"unit": root}}
    return json.dumps(root)


def placed(*exec_agents):
    [job] = jobs(nested(*exec_agents)).values()
    return resolve(job, "local", {}).placement


@pytest.mark.parametrize(
    ("own", "host", "class_name"),
    [
        ("agent1!class1", "agent1", "class1"),
        ("agent1", "agent1", ""),
        ("agent1!", "agent1", ""),
        ("!class1", "local", "class1"),
        (None, "jobnets", ""),
        ("", "jobnets", ""),
        ("!", "jobnets", ""),
        (" ! ", "jobnets", ""),
        (" agent1 ! class1 ", "agent1", "class1"),
        ("Agent_1.Example-A!Class1", "agent_1.example-a", "Class1"),
        ("h" * 255, "h" * 255, ""),
        ("agent1!" + "c" * 63 + "cut off", "agent1", "c" * 63),
        ("agent1!" + "c" * 63 + "あ", "agent1", "c" * 63),
    ],
)
def test_a_jobs_own_exec_agent(own, host, class_name):
    assert placed("jobnets", own) == (host, class_name)


@pytest.mark.parametrize("nothing", [None, "", "!"])
def test_the_nearest_jobnet_with_a_host_decides_and_else_the_local_host(nothing):
    assert placed("far", "near!", nothing, nothing) == ("near", "")
    assert placed("far", nothing, nothing, nothing) == ("far", "")
    assert placed(nothing, nothing, nothing) == ("local", "")


@pytest.mark.parametrize(
    "exec_agents", [("a!c", None), ("!c", "b"), (None, "a!c", "b!d"), ("a!c", "b", "b", "!d"), ("a", "a!c", None, None)]
)
def test_a_class_on_a_jobnet_warns_and_fails_every_job_inside(exec_agents):
    [warning] = read(nested(*exec_agents)).warnings
    assert warning.startswith("net.yaml:1: A jobnet's `exec_agent` may not name a class")
    with pytest.raises(CannotStart) as refusal:
        placed(*exec_agents)
    assert refusal.value.reason == "class_on_jobnet"


@pytest.mark.parametrize("name", ["クラス", "c" * 62 + "あ", "a!b", "a b"])
def test_a_class_that_no_host_could_define_is_accepted_and_fails_to_start(name):
    with pytest.raises(CannotStart) as refusal:
        placed(None, f"agent1!{name}")
    assert (refusal.value.reason, refusal.value.placement.host) == ("unknown_class", "agent1")


@pytest.mark.parametrize("host", ["a b", "a:22", "a/b", "ホスト", "{a}", "h" * 256])
def test_a_bad_host_name_is_an_error_in_the_file(host):
    for text in nested(None, f"{host}!class1"), nested(host, None):
        [error] = errors(text)
        assert "is not a host name" in error
