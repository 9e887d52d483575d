"""`check` and `simulate` judge a jobnet as its project, by the cluster file's `projects` and `secrets`."""

import json

import pytest
from typer.testing import CliRunner

from jobnet.errors import InputError
from jobnet.files.agent_file import AgentFile
from jobnet.files.validation import load
from jobnet_manager.ui.cli import checking, simulating
from tests.support.jobnet_text import read

CLUSTER = """
projects: {sales: {hosts: app, users: sales}}
groups: {app: [a, b]}
hosts:
  a: {secrets: {OWN: {file: x, projects: sales}, HALF: {file: x, projects: sales}, OPEN: {file: x}}}
  b: {secrets: {OWN: {file: x, projects: sales}, OPEN: {file: x}}}
"""
JOBNET = """
exec_agent: app
defaults: {estimate: 1m}
jobs:
  fine: {command: x, secrets: OWN, outputs: H}
  member: {command: x, exec_agent: a}
  open: {command: x, secrets: OPEN}
  half: {command: x, secrets: HALF}
  root: {command: x, after: fine, exec_agent: "${H}", user: root}
"""


@pytest.fixture
def files(folder):
    (folder / "sales").mkdir()
    (folder / "sales/net.yaml").write_text(JOBNET)
    (folder / "cluster.yaml").write_text(CLUSTER)
    return str(folder / "sales"), f"--cluster={folder}/cluster.yaml"


def test_check_takes_a_folder_for_its_project(files):
    done = CliRunner().invoke(checking.commands, ["check", *files, "--json"])
    failures = {own["path"]: own["reason"] for own in json.loads(done.stdout)["jobnets"][0]["failures"]}
    assert failures == dict.fromkeys(["member", "open", "root"], "not_allowed") | {"half": "spawn_error"}


def test_simulate_fails_what_the_project_may_not_have(files, folder):
    (folder / "sales/net.yaml").write_text(JOBNET.partition("  root:")[0])
    done = CliRunner().invoke(simulating.commands, [f"{files[0]}/net.yaml", files[1], "--project=sales", "--json"])
    reasons = {job["path"]: job["reason"] for job in json.loads(done.stdout)["runs"][0]["jobs"]}
    assert (reasons["fine"], reasons["member"], reasons["open"]) == (None, "not_allowed", "not_allowed")


def test_a_value_in_place_of_a_secrets_file_is_not_repeated(folder):
    (folder / "agent.yaml").write_text("secrets: {PW: hunter-22}")
    with pytest.raises(InputError, match="for each secret") as error:
        load(AgentFile, folder / "agent.yaml")
    assert "hunter" not in str(error.value)


def test_a_reference_to_a_secret_is_sent_to_the_command():
    with pytest.raises(InputError, match='`URL` refers to the secret "PW"'):
        read("secrets: PW\nenv: {URL: 'db://${PW}'}\njobs: {a: {command: x}}")
