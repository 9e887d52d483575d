import pytest

from jobnet.broker.preflight import DURABLE
from tests.support.logins import ADMIN_PASSWORD
from tests.support.waiting import eventually


def start_both(cluster, env=None):
    return [cluster.start_manager(wait=False, env=env), cluster.start_agent("agent1", wait=False, env=env)]


def assert_refused(cluster, services, advice):
    for service in services:
        assert service.wait() == 3
        assert advice in service.log
    assert cluster.redis.client.dbsize() == 0


def test_a_tcp_broker_with_no_password_is_refused(make_cluster):
    cluster = make_cluster(tcp=True)
    services = [*start_both(cluster), cluster.start_manager("--allow-volatile-broker", wait=False)]
    assert_refused(cluster, services, "answers without a password")
    assert cluster.jobnet("credentials", "agent1").returncode == 3
    assert cluster.redis.client.acl_users() == ["default"]


def test_a_login_of_our_own_does_not_excuse_a_broker_that_strangers_can_use(make_cluster):
    cluster = make_cluster(tcp=True, settings={"user": "ops on >ops-s3cret ~* &* +@all"})
    services = start_both(cluster, {"JOBNET_BROKER": cluster.url.replace("//", "//ops:ops-s3cret@")})
    assert_refused(cluster, services, "answers without a password")


def test_a_broker_that_comes_back_without_its_password_is_refused(make_cluster):
    cluster = make_cluster(tcp=True, password=ADMIN_PASSWORD).start()
    cluster.redis.stop()
    for service in cluster.services:
        eventually(lambda service=service: "Waiting for it" in service.log)
    cluster.redis.command += ["--requirepass", ""]
    cluster.redis.client.connection_pool.connection_kwargs["password"] = None
    cluster.redis.client.connection_pool.reset()
    cluster.redis.start()
    for service in cluster.services:
        assert service.wait() == 3
        assert "answers without a password" in service.log


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("maxmemory-policy", "allkeys-lru"),
        ("appendonly", "no"),
        ("appendfsync", "everysec"),
        ("no-appendfsync-on-rewrite", "yes"),
        ("replica-read-only", "no"),
    ],
)
def test_the_manager_refuses_a_broker_that_would_forget(make_cluster, name, value):
    cluster = make_cluster(settings={name: value})
    manager = cluster.start_manager(wait=False)
    assert_refused(cluster, [manager], f"`{name} {DURABLE[name]}` (it has {value})")
    assert "--allow-volatile-broker" in manager.log


def test_a_broker_that_hides_its_settings_is_refused_until_the_operator_vouches_for_it(make_cluster):
    cluster = make_cluster(settings={"rename-command": 'CONFIG ""', "appendonly": "no"})
    assert_refused(cluster, [cluster.start_manager(wait=False)], "hides its settings")
    cluster.start_manager("--host", "agent1", "--allow-volatile-broker")
    cluster.start_agent("agent1")
    assert cluster.wait(cluster.submit({"job": {"command": "true"}})).state == "succeeded"
