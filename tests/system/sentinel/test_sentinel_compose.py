import json

from tests.support.containers import Compose, compose_config
from tests.support.network import Network, needs_root
from tests.support.waiting import eventually

FILE = "docker-compose.sentinel.yml"


def test_the_file_is_valid_and_publishes_only_the_web_page_and_fixes_the_brokers_addresses():
    services = compose_config(FILE)["services"]
    assert {name: own["ports"] for name, own in services.items() if "ports" in own} == {
        "web": ["127.0.0.1:8080:8080/tcp"]
    }
    parts = [own for name, own in services.items() if name.startswith(("redis", "sentinel"))]
    assert len({own["networks"]["default"]["ipv4_address"] for own in parts}) == 6


@needs_root
def test_compose_up_runs_the_example_and_again_without_the_first_node(folder):
    def health():
        return json.loads(compose["manager1"].run("jobnet", "health", "--json").stdout or "{}")

    with Network() as network:
        compose = Compose(network, folder, FILE)
        try:
            compose.up()
            assert compose["example"].wait() == 0
            eventually(lambda: health().get("ok"))
            compose["redis1"].kill()
            eventually(lambda: "+switch-master" in compose["sentinel1"].log)
            (folder / "one.yaml").write_text("jobs: {job: {exec_agent: app, command: 'true'}}")
            done = compose["manager1"].run("jobnet", "submit", folder / "one.yaml", "--wait")
            assert done.returncode == 0, done.stderr
            assert [problem["id"].partition(":")[0] for problem in health()["problems"]] == ["node_away"]
        finally:
            compose.down()
            for name, container in compose.items():
                print(f"--- {name}\n{container.log[-2000:]}")  # Shown only if the test fails.
