import json
import re

import pytest
import redis

from jobnet import Client
from jobnet.broker.keys import FORMAT_VERSION, HostKey, Key, RunKey, host_prefix, output_channel
from jobnet.broker.stores.credentials import AGENT_COMMANDS
from jobnet.broker.transport.scripts import script
from jobnet.errors import BrokerUnfit
from tests.support.logins import ADMIN_PASSWORD, connect, login
from tests.support.processes import BIN, Service
from tests.support.waiting import eventually


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(tcp=True, password=ADMIN_PASSWORD)


@pytest.fixture
def acl_file(folder):
    (folder / "acl").mkdir()
    (folder / "acl/users.acl").write_text(f"user default on >{ADMIN_PASSWORD} ~* &* +@all\n")
    return folder / "acl/users.acl"


def test_an_agent_with_its_own_login_can_do_all_its_work(cluster):
    cluster.url += "/2"
    cluster.client = client = Client(cluster.url)
    config = {"classes": {"one": {"max_running": 1, "max_waiting": 1}}}
    own = {"JOBNET_BROKER": login(cluster, "Agent1")}
    agent = cluster.start_agent("agent1", config, env=own)
    assert [(host.host, host.online) for host in client.hosts()] == [("agent1", True)]
    manager = cluster.start_manager("--host", "agent1")

    run = cluster.submit_gated(3, "!one")
    cluster.await_counts(run, running=1, waiting=1, failed_to_start=1)
    cluster.witness.await_starts(1)
    agent.kill()
    agent.start()
    client.kill(run, "job[1]")
    cluster.await_counts(run, running=1, killed=1, failed_to_start=1)
    cluster.witness.await_starts(2)
    agent.stop()
    agent = cluster.start_agent("agent1", config, state_dir=cluster.folder / "new", env=own)
    cluster.await_state(run, "job[2]", "lost")

    run = cluster.submit({"talk": {"command": "seq 5000"}})
    assert cluster.wait(run).state == "succeeded"
    assert cluster.jobnet("logs", run, "talk").stdout.split() == [str(number + 1) for number in range(5000)]

    manager.stop()
    cluster.start_manager("--keep", "1s")
    cluster.submit({"last": {"command": "true"}})
    eventually(lambda: "last#1 exited" in agent.log)
    agent.stop()
    agent.start()  # It sweeps now, and not after the long pause that the first manager's --keep allowed.
    eventually(lambda: not (agent.state_dir / "output" / run).exists())
    # `attach` tries the two writes that `jobnet credentials` has done for it.
    assert {entry["object"] for entry in cluster.redis.client.acl_log() if entry["reason"] != "auth"} <= {
        Key.HOSTS,
        "setnx",
    }


@pytest.mark.parametrize("name", ["attach", "configure", "admit", "report", "leave", "describe"])
def test_a_login_allows_the_commands_on_every_path_of_an_agents_scripts(name):
    called = re.findall(r"\bcall\('(\w+)'", script(name).source)
    assert called
    assert {command.lower() for command in called} <= AGENT_COMMANDS


def test_a_login_reaches_no_key_or_channel_but_its_hosts(cluster):
    cluster.start({"agent1": {}, "agent10": {}})
    run = cluster.submit_gated(1, "agent10")
    cluster.await_counts(run, running=1)
    host = connect(login(cluster, "agent1"))
    assert host.hget(HostKey.AGENT.of("agent1"), "holder")

    stored = {key.decode() for key in cluster.redis.client.scan_iter()}
    foreign = {key for key in stored if not key.startswith(host_prefix("agent1"))} - {Key.FORMAT}
    assert foreign >= {HostKey.JOBS.of("agent10"), Key.LEADER, RunKey.PLAN.of(run)}
    for key in [*foreign, *(key.of("agent10") for key in HostKey), Key.REQUESTS]:
        for command in [
            ("HGETALL", key),
            ("EXISTS", key),
            ("XREAD", "STREAMS", key, 0),
            ("SUNIONSTORE", HostKey.RUNS.of("agent1"), key),
            ("XADD", key, "*", "field", "value"),
            ("DEL", key),
        ]:
            assert_denied(host, *command)
    assert_denied(host, "DEL", Key.FORMAT)
    assert_denied(host, "PUBLISH", output_channel("agent10", 0), "x")
    with pytest.raises(redis.exceptions.NoPermissionError):
        host.execute_command("SUBSCRIBE", output_channel("agent10", 0))
    for command in [
        "KEYS *",
        "SCAN 0",
        "RANDOMKEY",
        "PUBSUB CHANNELS",
        "PSUBSCRIBE *",
        "MONITOR",
        "SYNC",
        "INFO",
        "SELECT 1",
        "FLUSHALL",
        "SCRIPT FLUSH",
        "CLIENT LIST",
        "CONFIG GET requirepass",
        "ACL SETUSER jobnet-agent1 allkeys",
    ]:
        with pytest.raises(redis.exceptions.NoPermissionError):
            host.execute_command(*command.split())


def assert_denied(host, *command):
    """Directly, and from inside a script."""
    with pytest.raises(redis.exceptions.NoPermissionError):
        host.execute_command(*command)
    with pytest.raises(redis.ResponseError, match=r"The user executing the script|ACL failure in script"):
        host.eval("return redis.call(unpack(ARGV))", 0, *command)


def test_a_login_cannot_submit_a_run_make_a_login_lead_or_serve_another_host(cluster):
    url = login(cluster, "agent1")
    with Client(url) as client, pytest.raises(BrokerUnfit, match="serves only its own agent"):
        client.submit(cluster.write({"jobs": {"job": {"command": "true"}}}))
    assert cluster.client.runs() == []

    done = cluster.jobnet("credentials", "agent2", "--broker", url)
    assert (done.returncode, done.stdout) == (3, "")
    assert "serves only its own agent" in done.stderr

    env = {"JOBNET_BROKER": url}
    for impostor in (cluster.start_agent("agent2", env=env, wait=False), cluster.start_manager(env=env, wait=False)):
        assert impostor.wait() == 3
        assert "serves only its own agent" in impostor.log


@pytest.mark.parametrize("kept_in", ["aclfile", "redis.conf"])
def test_a_login_outlives_the_broker(make_cluster, acl_file, kept_in):
    settings = {"aclfile": acl_file} if kept_in == "aclfile" else {}
    cluster = make_cluster(tcp=True, password=ADMIN_PASSWORD, settings=settings)
    url = login(cluster, "agent1")
    cluster.redis.kill()
    cluster.redis.start()
    host = connect(url)
    assert host.get(Key.FORMAT) == b"%d" % FORMAT_VERSION
    assert_denied(host, "SMEMBERS", Key.HOSTS)


def test_renewing_cuts_off_the_old_password_and_spares_running_jobs(cluster):
    old = login(cluster, "agent1")
    cluster.start_manager("--host", "agent1")
    agent = cluster.start_agent("agent1", env={"JOBNET_BROKER": old})
    run = cluster.submit_gated(1)
    cluster.witness.await_starts(1)
    thief = connect(old)
    thief.ping()

    renewal = json.loads(cluster.jobnet("credentials", "agent1", "--json").stdout)
    assert renewal == {"host": "agent1", "user": "jobnet-agent1", "url": renewal["url"], "renewed": True}
    with pytest.raises(redis.ConnectionError):
        thief.ping()
    assert agent.wait() == 3
    assert "refused the login" in agent.log

    cluster.start_agent("agent1", env={"JOBNET_BROKER": renewal["url"]})
    cluster.witness.open("gate")
    assert cluster.wait(run).state == "succeeded"


def test_a_broker_that_cannot_save_a_login_is_left_as_it_was(make_cluster, acl_file):
    cluster = make_cluster(tcp=True, password=ADMIN_PASSWORD, settings={"aclfile": acl_file})
    url, admin = login(cluster, "agent1"), cluster.redis.client
    users = admin.acl_list()
    acl_file.parent.rename(acl_file.parent.with_name("gone"))
    for host in ("agent1", "agent2"):
        done = cluster.jobnet("credentials", host)
        assert (done.returncode, done.stdout) == (3, "")
        assert "cannot save logins" in done.stderr
    assert (admin.acl_list(), admin.smembers(Key.HOSTS)) == (users, {b"agent1"})
    assert connect(url).ping()


def test_no_login_is_made_for_a_bad_name_or_a_newer_format(cluster):
    done = cluster.jobnet("credentials", "*")
    assert (done.returncode, done.stdout) == (2, "")
    assert "is not a host name" in done.stderr
    cluster.redis.client.set(Key.FORMAT, 99)
    assert cluster.jobnet("credentials", "agent1").returncode == 3
    assert cluster.redis.client.acl_users() == ["default"]


def test_a_login_on_the_broker_of_jobnet_up_outlives_it(folder):
    env = {"XDG_DATA_HOME": str(folder)}
    up = Service([BIN / "jobnet", "up", "--no-web"], folder / "up.log", env).start()
    try:
        eventually(lambda: "Ready" in up.log)
        asked = Service([BIN / "jobnet", "credentials", "extra"], folder / "url", env).start()
        assert asked.wait() == 0
        up.stop()
        up.start()
        eventually(lambda: up.log.count("Ready") == 2)
        host = connect(re.search("unix://.*", asked.log)[0])
        assert host.get(Key.FORMAT) == b"%d" % FORMAT_VERSION
        assert_denied(host, "SMEMBERS", Key.HOSTS)
    finally:
        up.stop()
