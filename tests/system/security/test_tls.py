import pytest

from tests.support.certificates import make_certificate
from tests.support.logins import ADMIN_PASSWORD, login
from tests.support.processes import free_port


@pytest.fixture
def cluster(make_cluster, folder):
    (certificate, key), port = make_certificate(folder / "broker"), free_port()
    tls = {"tls-port": port, "tls-cert-file": certificate, "tls-key-file": key, "tls-ca-cert-file": certificate}
    cluster = make_cluster(password=ADMIN_PASSWORD, settings=tls | {"tls-auth-clients": "no"})
    cluster.url = f"rediss://:{ADMIN_PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={certificate}"
    return cluster


def test_a_cluster_works_over_tls_and_through_the_brokers_restart(cluster):
    cluster.start_manager("--host", "agent1")
    cluster.start_agent("agent1", env={"JOBNET_BROKER": login(cluster, "agent1")})
    run = cluster.submit({"job": {"command": cluster.witness.command("gate", then="seq 200000")}})
    cluster.witness.await_starts(1)
    cluster.redis.kill()
    cluster.redis.start()
    cluster.witness.open("gate")
    assert cluster.jobnet("wait", run).returncode == 0
    assert cluster.jobnet("logs", run, "job").stdout == "".join(f"{number + 1}\n" for number in range(200_000))


@pytest.mark.parametrize("flaw", ["another authority", "another name"])
def test_a_broker_that_cannot_prove_itself_is_refused(cluster, folder, flaw):
    if flaw == "another name":
        cluster.url = cluster.url.replace("127.0.0.1", "localhost")
    else:
        cluster.url = cluster.url.replace("broker.crt", make_certificate(folder / "other")[0].name)
    for service in (cluster.start_manager(wait=False), cluster.start_agent("agent1", wait=False)):
        assert service.wait() == 3
        assert "is not trusted" in service.log


def test_a_broker_may_ask_for_a_client_certificate(cluster, folder):
    cluster.redis.client.config_set("tls-auth-clients", "yes")
    assert cluster.jobnet("runs").returncode == 3
    cluster.url += f"&ssl_certfile={folder}/broker.crt&ssl_keyfile={folder}/broker.key"
    assert cluster.jobnet("runs").returncode == 0
