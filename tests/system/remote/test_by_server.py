"""What only the way through a server has: logins, refusals, and a server that goes away."""

import io
import json
import sys

import pytest

from jobnet import Client
from jobnet.client.remote import wire
from jobnet.errors import BrokerUnfit, InputError
from jobnet.model.access import Role
from tests.support.command import in_background
from tests.support.processes import BIN, Service, free_port
from tests.support.waiting import eventually
from tests.support.web_server import READ_TOKEN, TOKEN, TOKENS, Web, announced_url


def test_a_login_serves_commands_and_completion_within_its_rights_until_it_ends(cluster, jobnet, monkeypatch):
    url, run = Web(cluster).url, cluster.submit({"job": {"command": "true"}})
    token = cluster.client.operations.tokens.add("ann", Role.VIEWER)

    def log_in(typed):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return jobnet({}, "login", f"{url}/")

    assert (log_in("\n").status, log_in("wrong\n").status, jobnet({}, "runs").status) == (2, 5, 3)
    assert log_in(f"{token}\r\n") == (0, f"You use the server at {url} as ann, with the role viewer.\n", "")
    who = {"name": "ann", "role": "viewer", "projects": None, "server": url, "broker": None}
    assert json.loads(jobnet({}, "whoami", "--json").out) == who
    assert "You use the broker at /" in jobnet({"JOBNET_BROKER": cluster.url}, "whoami").out
    asking = {"_JOBNET_COMPLETE": "complete_bash", "COMP_WORDS": f"jobnet logs {run} j", "COMP_CWORD": "3"}
    assert jobnet(asking).out == "job\n"
    refused = jobnet({}, "kill", run)
    assert (refused.status, "needs the role operator" in refused.err) == (5, True)

    with pytest.raises(InputError, match="may send 8 MiB"):
        Client(server=url, token=READ_TOKEN).status("x" * 9_000_000)
    with monkeypatch.context() as patch, pytest.raises(BrokerUnfit, match=r"this client is 99\.0\.0"):
        patch.setattr(wire, "this_release", lambda: "99.0.0")
        Client(server=url, token=TOKEN).pause()
    assert cluster.client.operations.records.pauses().since is None

    cluster.client.operations.tokens.remove("ann")
    assert jobnet({}, "runs").status == 5
    assert (jobnet({}, "logout").out, jobnet({}, "runs").status) == ("Logged out.\n", 3)


def test_following_a_run_and_a_log_survives_a_restart_of_the_server(cluster):
    command = [BIN / "jobnet", "web", "--listen", f"127.0.0.1:{free_port()}"]
    server = Service(command, cluster.folder / "web.log", cluster.env | TOKENS).start()
    cluster.start().services.append(server)
    env = {"JOBNET_SERVER": announced_url(server), "JOBNET_TOKEN": TOKEN}
    run = cluster.submit({"job": {"command": f"echo before; {cluster.witness.command('gate', then='echo after')}"}})

    with (
        in_background(cluster.folder, "wait", run, env=env) as waiting,
        in_background(cluster.folder, "logs", run, "job", "--follow", env=env) as reading,
    ):
        eventually(lambda: "before" in reading.log and "1 running" in waiting.log)
        server.kill()
        eventually(lambda: all("Waiting for it." in own.log for own in (waiting, reading)))
        cluster.witness.open()
        server.start()

        assert (waiting.wait(), reading.wait()) == (0, 0)
    assert "The server is back after" in waiting.log
    assert [line for line in reading.log.splitlines() if "server" not in line] == ["before", "after"]


def test_a_command_on_the_broker_does_not_import_httpx(cluster):
    imported = cluster.jobnet("runs", "--json", "--broker", cluster.url, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "jobnet.client.client" in imported
    assert "httpx" not in imported
