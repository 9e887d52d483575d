"""An agent's host, installed from requirements/agent.txt as docs/install.md says, has few packages and works."""

import json
import subprocess

from tests.support.processes import clean_environment
from tests.system.install.environments import empty_environment, install, pip, run, start_service

JP1_COMMANDS = ["ajsqlstart", "ajsqlstatus", "ajsqlstop", "jajs_config", "jbssetcnf"]
LIMITS = {"classes": {"one": {"max_running": 1}}}


def test_a_host_with_at_most_20_packages_runs_jobs_and_commands(cluster, folder):
    """One test, as the installation costs more than all that follows it."""
    programs = empty_environment(folder / "venv")
    install(programs, "1. Every machine", "agent.txt")

    installed = {package["name"] for package in json.loads(run(*pip(programs), "list", "--format=json", cwd=folder))}
    assert "jobnet" in installed and len(installed) <= 20
    unmet = subprocess.run([*pip(programs), "check"], capture_output=True, text=True).stdout
    assert {line.split()[0] for line in unmet.splitlines()} == {"jobnet"}  # No other package lacks one that it needs.

    start_agents(cluster, programs)
    check_that_jobs_run_and_can_call_jobnet(cluster, programs)
    for command in JP1_COMMANDS:
        assert f"Usage: {command}" in run(programs / command, "--help", cwd=folder)
    check_that_other_commands_say_what_to_install(cluster, programs)


def start_agents(cluster, programs):
    cluster.start_manager("--host", "host1")
    whole_cluster = {"hosts": {"host2": LIMITS}, "channels": {"ops": "json://127.0.0.1/unused"}}
    for host, option, content in [("host1", "--config", LIMITS), ("host2", "--cluster", whole_cluster)]:
        options = ["--host", host, option, cluster.write(content), "--state-dir", cluster.folder / host]
        start_service(cluster, host, [programs / "jobnet-agent", *options], "Serving host")


def check_that_jobs_run_and_can_call_jobnet(cluster, programs):
    inner = {
        "name": "inner",
        "schedule": {"cron": "0 0 29 2 *", "timezone": "UTC"},
        "jobs": {"inner": {"exec_agent": "host2!one", "command": cluster.witness.command(then="echo from inside")}},
    }
    calls = [
        f"run=$(jobnet submit {cluster.write(inner)})",
        *(f"jobnet {command} $run" for command in ["wait", "status", "why", "history"]),
        "jobnet rerun $run --all --wait",
        "jobnet hosts",
        "jobnet logs $run inner",
    ]
    command = cluster.witness.command(then=" && ".join([f"export PATH={programs} JOBNET_BROKER={cluster.url}", *calls]))

    outer = cluster.submit({"outer": {"exec_agent": "host1!one", "command": command}})

    state, output = cluster.wait(outer).state, cluster.client.logs(outer, "outer").decode()
    assert state == "succeeded" and output.endswith("from inside\n"), output
    starts = [(start.path, start.host, start.class_name) for start in cluster.witness.starts]
    assert starts == [("outer", "host1", "one"), ("inner", "host2", "one"), ("inner", "host2", "one")]


def check_that_other_commands_say_what_to_install(cluster, programs):
    file = cluster.write({"jobs": {"job": {"command": "true"}}})
    for arguments in [
        ["try", file],
        ["import", file, "--out", cluster.folder / "imported"],
        ["web", "--listen", "127.0.0.1:0"],
        ["up", "--data", cluster.folder / "up", "--listen", "127.0.0.1:0"],
        ["manager"],
    ]:
        env = clean_environment(**cluster.env)
        done = subprocess.run([programs / "jobnet", *arguments], env=env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        assert f"{programs}/python -m pip install --requirement requirements/runtime.txt" in done.stderr
