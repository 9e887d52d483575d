from contextlib import closing
from unittest.mock import patch

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.stores.audit import RATIONS, AuditStore
from jobnet.broker.transport.connection import Broker
from jobnet.client import Client
from jobnet.client.operations.cluster import ClusterOperations
from jobnet.client.schedules import Schedules
from jobnet.errors import BrokerAway, BrokerFull, Forbidden, InputError
from jobnet.model.access import Caller, Role
from tests.support.harm import await_time
from tests.support.proxy import Proxy

JOBS = {"job": {"command": "true"}}


def as_caller(cluster, name, role, *projects):
    return cluster.client.acting_as(Caller(name, role, projects or None, verified=True))


def outcomes(client, **only):
    return [(entry.action, entry.outcome) for entry in client.audit(**only)[::-1]]


def test_a_caller_that_dies_after_its_change_leaves_an_entry(cluster):
    pause = ClusterOperations.pause

    def pause_and_die(self):
        pause(self)
        raise KeyboardInterrupt

    with patch.object(ClusterOperations, "pause", pause_and_die), pytest.raises(KeyboardInterrupt):
        cluster.client.pause()

    [entry] = cluster.client.audit()
    assert cluster.client.health().paused and (entry.action, entry.detail) == ("pause", "Outcome unknown.")


def test_nothing_changes_unless_its_entry_is_stored(cluster):
    with (
        patch.object(AuditStore, "add", side_effect=BrokerAway("Gone.")),
        patch("time.sleep"),
        pytest.raises(BrokerAway, match="Nothing was changed"),
    ):
        cluster.client.pause()

    assert not cluster.client.health().paused


def test_lost_replies_and_a_repeated_key_double_no_entry(cluster):
    file = cluster.write({"jobs": JOBS})
    with closing(Proxy(cluster.redis, cluster.folder / "proxy")) as proxy, Client(proxy.url) as client:
        client.submit(file), client.pause()  # The broker learns the scripts.
        await_time(cluster, 0.001)  # A start and a change in the same millisecond have no order.
        traps = [proxy.hold_reply(name).drop() for name in ("submit", "audit_changes")]
        client.submit(file, key="once"), client.submit(file, key="once"), client.resume()

    assert all(trap.caught.is_set() for trap in traps)
    assert [action for action, _ in outcomes(cluster.client)] == ["submit", "pause", "submit", "resume"]


def test_a_submission_is_one_script_with_its_entry(cluster):
    with patch.object(Broker, "run", autospec=True, side_effect=Broker.run) as scripts:
        run = cluster.submit(JOBS)

    assert [call.args[1] for call in scripts.call_args_list] == ["submit"]
    assert [entry.run for entry in cluster.client.audit()] == [run]


def test_a_full_broker_records_a_kill_and_the_refusal_of_a_submission(cluster):
    run = cluster.submit(JOBS)
    cluster.redis.client.config_set("maxmemory", 1)

    assert cluster.client.kill(run).startswith("Recorded")
    with pytest.raises(BrokerFull):
        cluster.submit(JOBS)

    cluster.redis.client.config_set("maxmemory", 0)
    assert sorted(outcomes(cluster.client)) == [("kill", "unknown"), ("submit", "done"), ("submit", "refused")]


def test_a_token_can_be_replaced_in_a_full_broker(cluster):
    operations = cluster.client.operations
    old = operations.tokens.add("ann", Role.ADMIN)
    cluster.redis.client.config_set("maxmemory", 1)

    operations.tokens.remove("ann")
    new = operations.tokens.add("ann", Role.ADMIN)

    assert not operations.token_store.by_text(old) and operations.token_store.by_text(new)
    assert outcomes(cluster.client) == [("token add", "done"), ("token remove", "done"), ("token add", "done")]


def test_no_refusal_keeps_a_value_a_token_or_a_password(cluster):
    client, file = cluster.client, cluster.write({"name": "night", "vars": {"DB": ""}, "jobs": JOBS})
    Schedules(client).add(file, variables={"DB": "s3cret-value"})
    token = client.operations.tokens.add("ann", Role.VIEWER)

    with pytest.raises(InputError, match="s3cret-value"):
        Schedules(client).add(file)
    for pasted in (token, "redis://:s3cret-password@broker"):
        for change in (client.operations.tokens.remove, client.drain, client.kill):
            with pytest.raises(InputError):
                change(pasted)

    stored = str(cluster.redis.client.xrange(Key.AUDIT_CHANGES))
    assert stored.count('"refused"') == 7 and "s3cret" not in stored and token[-40:-20] not in stored


def test_a_caller_sees_only_its_projects_and_only_an_admin_sees_tokens(cluster):
    for project in ("sales", "hr"):
        Schedules(cluster.client).add(cluster.write({"name": f"{project}-close", "jobs": JOBS}), project=project)
    cluster.client.operations.tokens.add("ann", Role.VIEWER)
    cluster.client.pause()
    sam, viewer = as_caller(cluster, "sam", Role.OPERATOR, "sales"), as_caller(cluster, "vi", Role.VIEWER)

    Schedules(sam).pause("sales-close")
    with pytest.raises(InputError):
        Schedules(sam).pause("hr-close")
    with pytest.raises(Forbidden):
        Schedules(viewer).run("hr-close")

    assert [(own.action, own.target) for own in sam.audit()] == [
        ("schedule pause", "sales-close"),
        ("deploy", "sales-close"),
    ]
    assert outcomes(viewer, by="sam") == [("schedule pause", "done"), ("schedule pause", "refused")]
    assert outcomes(as_caller(cluster, "hal", Role.VIEWER, "hr")) == [("deploy", "done"), ("submit", "refused")]
    assert set(outcomes(cluster.client)) - set(outcomes(viewer)) == {("token add", "done")}


def test_a_flood_of_strangers_is_counted_and_hides_no_other_refusal(cluster):
    ration = RATIONS[Key.AUDIT_STRANGERS]
    for number in range(ration + 25):
        cluster.client.operations.sign_ins.note_stranger("sign in", f"192.0.2.{number}", "Wrong token. " * 1000)
    with pytest.raises(Forbidden):
        as_caller(cluster, "vi", Role.VIEWER).pause()

    strangers = cluster.client.audit(by="-")
    assert len(strangers) == ration and len(strangers[0].detail) < 600
    assert AuditStore(cluster.broker).left_out() == {"-": 25}
    assert outcomes(cluster.client, by="vi") == [("pause", "refused")]


def test_a_refusal_in_one_project_suggests_no_name_of_another(cluster):
    Schedules(cluster.client).add(cluster.write({"name": "close-hr", "jobs": JOBS}), project="hr")
    cluster.client.submit(cluster.write({"name": "close", "jobs": JOBS}), project="sales")
    with pytest.raises(InputError, match="close-hr"):
        Schedules(cluster.client).pause("close")

    newest = as_caller(cluster, "sam", Role.VIEWER, "sales").audit()[0]
    assert newest.detail == 'Refused. There is no schedule "close".'
