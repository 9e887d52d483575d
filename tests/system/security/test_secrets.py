"""The broker's password is marked, things are made to fail, and the mark must show nowhere."""

import pytest

from tests.support.logins import login
from tests.support.waiting import eventually

MARK = "m4rked"
SNOOP = "env; cat /proc/$$/cmdline /proc/$PPID/cmdline /proc/$PPID/environ; exit 1"


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(tcp=True, password=f"{MARK}-right")


def say(cluster, *arguments, **env):
    done = cluster.jobnet(*arguments, env=env)
    assert MARK not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr


def test_it_reaches_no_job_log_page_or_stored_record(cluster, web):
    cluster.start()
    run = cluster.submit({"snoop": {"command": SNOOP}, "nowhere": {"command": "true", "workdir": "/nowhere"}})
    assert say(cluster, "wait", run)[0] == 1
    assert "jobnet_agent.keeper" in say(cluster, "logs", run, "snoop")[1]
    for command in (["status", run, "--json"], ["history", run], ["hosts", "--json"], ["manager", "--help"]):
        assert say(cluster, *command)[0] == 0

    def browse():
        paths = ["/hosts", "/runs", f"/runs/{run}", f"/api/runs/{run}", "/metrics"]
        pages = [web.get(path) for path in paths]
        assert not any(MARK in page.text for page in pages)
        return [page.status_code for page in pages]

    assert set(browse()) == {200}
    cluster.redis.kill()
    eventually(lambda: all("Waiting for it" in service.log for service in (cluster.manager, cluster.agents["agent1"])))
    assert 503 in browse()
    status, said = say(cluster, "runs")
    assert status == 3
    assert f"127.0.0.1:{cluster.redis.port} does not answer" in said

    written = {file for file in cluster.folder.rglob("*") if file.is_file()}
    assert [file.name for file in written if MARK.encode() in file.read_bytes()] == ["redis.conf"]


def test_it_reaches_no_job_of_a_throwaway_cluster(cluster):
    file = cluster.write({"jobs": {"snoop": {"command": f"({SNOOP}) > {cluster.folder}/seen"}}})
    assert say(cluster, "try", file)[0] == 1
    seen = (cluster.folder / "seen").read_text()
    assert "JOBNET_JOB=snoop" in seen
    assert MARK not in seen


def test_a_refused_login_is_not_shown(cluster):
    wrong = {"JOBNET_BROKER": cluster.url.replace("right", "wrong")}
    assert say(cluster, "runs", **wrong)[0] == 3
    for service in (cluster.start_manager(wait=False, env=wrong), cluster.start_agent("a", wait=False, env=wrong)):
        assert service.wait() == 3
        assert "refused the login" in service.log
        assert MARK not in service.log


def test_a_url_in_the_wrong_shape_or_place_is_not_shown(cluster):
    assert say(cluster, "runs", JOBNET_BROKER=cluster.url.replace("-", "/"))[0] == 2
    assert say(cluster, "runs", JOBNET_BROKER="", JOBNET_BROKER_FILE=cluster.url)[0] == 2


def test_a_hosts_login_does_not_carry_it_and_is_itself_stored_nowhere(cluster):
    cluster.url = f"redis://127.0.0.1:{cluster.redis.port}?password={MARK}-right"
    url = login(cluster, "agent1")
    assert MARK not in url
    password = url.split(":")[2].partition("@")[0].encode()
    assert not any(password in file.read_bytes() for file in cluster.folder.rglob("*") if file.is_file())
