"""Reruns that keep a run's definition, and those that correct it."""

import json

import pytest
from msgspec.structs import replace

from jobnet.broker.keys import Key
from jobnet.client.schedules import Schedules
from jobnet.errors import InputError
from jobnet.files.compiler import load_jobnet
from tests.support.operations import unguarded
from tests.support.waiting import eventually

BROKEN, FIXED = "echo $STAGE $DIR; exit 3", "echo $STAGE $DIR"


def definition(cluster, command, variables=None, **more_jobs):
    jobs = {"load": {"command": command}, **more_jobs}
    return cluster.write({"name": "nightly", "vars": variables or {"STAGE": "dev", "DIR": "/a"}, "jobs": jobs})


def output(cluster, run):
    cluster.wait(run)
    return cluster.client.logs(run, "load").decode().strip()


def test_a_rerun_keeps_its_version_until_told_and_a_shared_plan_changes_for_no_other_run(cluster):
    cluster.start()
    client, schedules = cluster.client, Schedules(cluster.client)
    schedules.add(definition(cluster, BROKEN), project="p", variables={"STAGE": "prod"})
    other, run = (schedules.run("nightly", date=date) for date in ("2027-03-01", "2027-03-02"))
    eventually(lambda: cluster.redis.client.hvals(Key.PLAN_USERS) == [b"2"])
    schedules.add(definition(cluster, FIXED), project="p", variables={"STAGE": "prod"})

    assert "It keeps version 1, though version 2 is stored" in client.rerun(run)
    assert cluster.wait(run).state == "failed"
    eventually(lambda: cluster.redis.client.hvals(Key.PLAN_USERS) == [b"2"])
    ended = json.loads(cluster.jobnet("rerun", "nightly", "--latest", "--wait", "--json").stdout)

    assert (ended["id"], ended["state"], ended["version"]) == (run, "succeeded", 2)
    assert [client.snapshot(own).plan.root.steps[0].command for own in (run, other)] == [FIXED, BROKEN]
    assert output(cluster, run) == "prod /a"
    note = [entry.note for entry in client.history(run) if hasattr(entry, "action")][-1]
    assert "version 2 in place of version 1" in note and f'to "{FIXED}"' in note


def test_a_corrected_file_keeps_given_values_and_outlasts_the_manager(cluster):
    cluster.start()
    run = cluster.client.submit(definition(cluster, BROKEN), variables={"STAGE": "prod"})
    assert output(cluster, run) == "prod /a"

    cluster.client.pause()
    done = cluster.jobnet("rerun", run, "--from", definition(cluster, FIXED, {"STAGE": "dev", "DIR": "/b"}))
    assert 'DIR from "/a" to "/b"' in done.stdout
    cluster.manager.stop()
    cluster.start_manager("--host", "agent1")
    cluster.client.resume()
    assert (output(cluster, run), cluster.wait(run).state) == ("prod /b", "succeeded")

    cluster.jobnet("rerun", run, "--all", "--set", "DIR=/c")
    assert output(cluster, run) == "prod /c"
    cluster.client.rerun(run, all=True, file=definition(cluster, FIXED), variables={"STAGE": "test"})
    assert output(cluster, run) == "test /c"


def test_a_correction_that_is_unsafe_changes_nothing(cluster):
    cluster.start()
    client = cluster.client
    run = client.submit(definition(cluster, BROKEN), variables={"STAGE": "prod"})
    plan = load_jobnet(definition(cluster, BROKEN), {"STAGE": "prod"}).plan
    from_format_1 = client.submit_plan(replace(plan, given=None))
    assert cluster.wait(run).state == cluster.wait(from_format_1).state == "failed"

    def refused(run, said, **changes):
        with pytest.raises(InputError, match=said):
            client.rerun(run, **changes)

    refused(run, "not a schedule", latest=True)
    Schedules(client).add(definition(cluster, FIXED))
    refused(run, 'STAGE="prod" from --set, and version 1 has "dev"', latest=True)
    refused(run, "no such variable", file=definition(cluster, FIXED, {"ENV": "dev"}))
    refused(run, "adds more", file=definition(cluster, FIXED, more={"command": "true"}))
    refused(run, 'Did you mean "STAGE"', variables={"STAG": "x"})
    refused(run, "Keep one", latest=True, file=definition(cluster, FIXED))
    refused(run, "has no unit", paths=["lode"], file=definition(cluster, FIXED))
    refused(from_format_1, 'STAGE="prod", perhaps from --set', file=definition(cluster, FIXED))
    assert (client.snapshot(run).plan, client.status(run).job("load").attempt) == (plan, 1)

    client.rerun(from_format_1, file=definition(cluster, FIXED), variables={"STAGE": "prod"})
    assert output(cluster, from_format_1) == "prod /a"


def test_of_two_corrections_made_from_one_plan_the_second_is_refused(cluster, monkeypatch):
    cluster.start()
    run = cluster.client.submit(definition(cluster, BROKEN))
    cluster.wait(run)
    orders = unguarded(cluster.client.operations.orders)
    send = orders._send

    def overtaken(*order):
        cluster.jobnet("rerun", run, "--set", "STAGE=prod", "--wait")
        return send(*order)

    monkeypatch.setattr(orders, "_send", overtaken)
    with pytest.raises(InputError, match="just rerun"):
        cluster.client.rerun(run, variables={"DIR": "/b"})
    assert output(cluster, run) == "prod /a"


def test_a_run_that_has_not_reached_the_mistake_is_corrected_and_outlasts_the_manager(cluster):
    cluster.start()
    client, schedules = cluster.client, Schedules(cluster.client)
    schedules.add(definition(cluster, BROKEN), project="p")
    client.hold("nightly@2027-03-01")
    run = schedules.run("nightly", date="2027-03-01")
    schedules.add(definition(cluster, FIXED), project="p")

    assert "No job needs to run again" in cluster.jobnet("rerun", "nightly", "--latest").stdout
    cluster.manager.stop()
    cluster.start_manager("--host", "agent1")
    assert client.summary(run).state == "pending"
    client.release(run)

    ended = cluster.wait(run)
    assert (ended.state, ended.version, ended.job("load").attempt) == ("succeeded", 2, 1)


def test_the_latest_version_does_not_undo_a_value_that_a_rerun_set(cluster):
    cluster.start()
    client, schedules = cluster.client, Schedules(cluster.client)
    schedules.add(definition(cluster, BROKEN), project="p")
    cluster.wait(run := schedules.run("nightly"))
    client.rerun(run, variables={"STAGE": "prod"})
    assert output(cluster, run) == "prod /a"
    schedules.add(definition(cluster, FIXED), project="p")

    with pytest.raises(InputError, match='STAGE="prod" from --set, and version 2 has "dev"'):
        client.rerun(run, latest=True)
    client.rerun(run, latest=True, variables={"STAGE": "prod"})
    assert (output(cluster, run), cluster.wait(run).state) == ("prod /a", "succeeded")
