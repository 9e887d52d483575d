import json
import re

import psutil
import pytest

from tests.support.containers import Compose, compose_config, http_get
from tests.support.network import Network, needs_root
from tests.support.processes import CHECKOUT
from tests.support.waiting import eventually

HOSTS = {"fetch": "gateway", "price": "app", "post": "finance"}


def test_the_compose_file_is_valid_and_publishes_only_the_web_page_and_only_on_loopback():
    services = compose_config()["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"web": ["127.0.0.1:8080:8080/tcp"]}


def test_docker_never_gives_up_on_the_broker():
    assert compose_config()["services"]["redis"]["restart"] == "unless-stopped"


def test_the_images_user_owns_every_volume_that_it_must_write_to():
    owned = re.search(r"install --directory --owner jobnet --group jobnet (.*)", (CHECKOUT / "Dockerfile").read_text())[
        1
    ]
    services = [service for service in compose_config()["services"].values() if service.get("user") != "root"]
    written = {volume.split(":")[1] for service in services for volume in service["volumes"] if volume.endswith(":rw")}
    assert written == set(owned.split())


@pytest.fixture
def compose(folder):
    with Network() as network:
        compose = Compose(network, folder)
        try:
            yield compose
        finally:
            compose.down()
            for name, container in compose.items():
                print(f"--- {name}\n{container.log[-2000:]}")  # Shown only if the test fails.


def jobnet(compose, *arguments):
    done = compose["manager"].run("jobnet", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_root
def test_compose_up_runs_the_example_across_three_hosts_and_again_after_a_crash(compose):
    compose.up()
    assert compose["example"].wait() == 0
    [first] = json.loads(jobnet(compose, "runs", "--json"))
    for job, host in HOSTS.items():
        assert jobnet(compose, "logs", first["id"], f"store[07]/{job}").endswith(f" on {host}\n")
    ledger = jobnet(compose, "logs", first["id"], "close")
    assert re.fullmatch("".join(rf"{store:02} \d+\n" for store in range(1, 13)), ledger)
    token = eventually(lambda: re.search(r"with the token (\S+)\n", compose["web"].log))[1]
    hosts = json.loads(compose["manager"].run(*http_get("http://web:8080/api/hosts", token)).stdout)
    assert [list(host["classes"]) for host in hosts] == [["pricing"], ["ledger"], ["download"]]

    password = (compose.folder / "volumes/admin-login/password").read_text().strip()
    assert len(password) >= 32
    for container in compose.values():
        processes = psutil.Process(container.pid).children(recursive=True) if container.is_alive else []
        assert password not in container.log + str([process.as_dict(["cmdline", "environ"]) for process in processes])
    for host in HOSTS.values():
        assert compose[host].run("grep", "-rq", password, "/run", "/etc/jobnet", "/var/lib/jobnet").returncode == 1
        assert "serves only its own agent" in compose[host].run("jobnet", "submit", "/etc/jobnet/example.yaml").stderr

    compose.down()
    compose.up()
    assert compose["example"].wait() == 0
    assert [run["state"] for run in json.loads(jobnet(compose, "runs", "--json"))] == ["succeeded", "succeeded"]
    assert jobnet(compose, "logs", first["id"], "close") == ledger
    assert "Renewed" not in compose["logins"].log
