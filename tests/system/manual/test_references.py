"""What the quick start and the references show is what happens."""

import json
import re
import subprocess
import sys

from tests.support.command import in_background
from tests.support.processes import BIN, CHECKOUT, clean_environment
from tests.support.waiting import eventually

DOCS = CHECKOUT / "docs"


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_quick_start_and_the_python_example_work_as_written(cluster):
    jobnet, hosts = blocks("quick-start.md", "yaml")
    _, trying, up, using = blocks("quick-start.md", "sh")
    (cluster.folder / "hello.yaml").write_text(jobnet.replace("sleep 1", "true"))
    (cluster.folder / "cluster.yaml").write_text(hosts)
    env = cluster.env | {"JOBNET_BROKER": "", "XDG_DATA_HOME": str(cluster.folder)}

    def output(*command):
        return subprocess.check_output(command, cwd=cluster.folder, env=clean_environment(**env), text=True)

    def shell(script):
        return output("sh", "-ec", f"PATH={BIN}:$PATH\n{script}")

    assert "preparing on front" in shell(trying)
    seven = cluster.jobnet("check", cluster.write(jobnet.replace("1..6", "1..7")), "--cluster", "cluster.yaml")
    assert blocks("quick-start.md", "text")[0] in seven.stdout
    with in_background(cluster.folder, *up.split()[1:], env=env) as serving:
        eventually(lambda: "Ready" in serving.log)
        assert "\nloaded part 3\n" in shell(using)
        assert "report succeeded b'all loaded\\n'" in output(sys.executable, "-c", blocks("python.md", "python")[0])


def test_the_files_in_the_reference_are_valid_and_its_errors_are_real(cluster):
    jobnet, *_, hosts = blocks("files.md", "yaml")
    (cluster.folder / "billing.yaml").write_text(jobnet.replace("command", "comand", 1).replace(": export", ": exprot"))

    assert cluster.jobnet("check", cluster.write(jobnet), "--cluster", cluster.write(hosts)).returncode == 0
    assert cluster.jobnet("check", "billing.yaml").stderr == blocks("files.md", "text")[0]


def test_the_json_in_the_reference_has_every_field(cluster):
    run, [host], health = map(json.loads, blocks("commands.md", "json"))
    cluster.start_agent("agent1")

    real = json.loads(cluster.jobnet("status", cluster.submit({"job": {"command": "true"}}), "--json").stdout)

    assert (real.keys(), real["jobs"][0].keys()) == (run.keys(), run["jobs"][0].keys())
    assert json.loads(cluster.jobnet("hosts", "--json").stdout)[0].keys() == host.keys()
    real = json.loads(cluster.jobnet("health", "--json").stdout)
    assert (real.keys(), real["memory"].keys()) == (health.keys(), health["memory"].keys())
    assert real["problems"][0].keys() == health["problems"][0].keys()
