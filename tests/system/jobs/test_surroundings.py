"""A job gets what its file and its agent were given, and nothing of Python's, the keeper's or another user's."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.harm import outcomes, start_manager
from tests.support.network import needs_root

WAYS_TO_START = {"direct": {}, "in_workdir": {"workdir": "."}, "launched": {"nice": 19}}


def printed(cluster, jobs):
    run = cluster.submit(jobs)
    status = cluster.wait(run)
    assert status.ended_well, [job.message for job in status.jobs]
    return {name: cluster.client.logs(run, name).decode(errors="surrogateescape") for name in jobs}


def in_every_way(cluster, command, **settings):
    return printed(cluster, {name: {"command": command} | way | settings for name, way in WAYS_TO_START.items()})


def test_a_job_gets_no_variable_that_the_agent_was_not_given(cluster):
    start_manager(cluster)
    given = {"CLUSTER_FOLDER", "XDG_STATE_HOME"}
    kept = [f"{name}={value}" for name, value in cluster.env.items()]
    cluster.start_agent("agent1", prefix=["env", "-i", "PATH=/usr/bin:/bin", *kept])

    for text in in_every_way(cluster, "env", env={"LANG": "C"}).values():
        names = {line.partition("=")[0] for line in text.splitlines() if not line.startswith("JOBNET_")}
        assert names - {"_", "SHLVL"} == given | {"LANG", "PATH", "PWD"}  # Those two are bash's.


def test_a_job_has_default_signals_three_descriptors_and_the_agents_limits(cluster):
    start_manager(cluster)
    agent = cluster.start_agent("agent1", prefix=["sh", "-c", "trap '' USR1; ulimit -Sn 200; exec \"$@\"", "sh"])

    def limits(text):
        return [line for line in text.splitlines() if line.startswith("Max") and "file locks" not in line]

    for text in in_every_way(cluster, "ls /proc/$$/fd; cat /proc/$$/limits /proc/self/status").values():
        assert text.split()[:4] == ["0", "1", "2", "Limit"]
        assert f"SigBlk:\t{0:016}\nSigIgn:\t{0:016}\n" in text
        assert limits(text) == limits(Path(f"/proc/{agent.pid}/limits").read_text())


def test_commands_folders_and_values_are_the_same_bytes_under_any_locale(cluster):
    start_manager(cluster)
    raw = os.fsdecode(b"\xa4\xa2\xff")
    cluster.start_agent("agent1", env={"LC_ALL": "C", "PYTHONUTF8": "0", "RAW": raw})
    (folder := cluster.folder / "到着①").mkdir()
    settings = {"workdir": str(folder), "env": {"OWN": "é①", "RAW": "①${RAW}"}}

    for text in in_every_way(cluster, 'echo ① "$OWN" "$RAW"; pwd', **settings).values():
        assert text == f"① é① ①{raw}\n{folder}\n"


def test_a_job_that_replaces_its_output_file_harms_nothing_else(cluster):
    cluster.start()
    replace = 'test ! -c "$JOBNET_OUTPUT" && echo A=1 > $$.tmp && mv $$.tmp "$JOBNET_OUTPUT" && echo "$JOBNET_OUTPUT"'

    files = {text.strip() for text in in_every_way(cluster, replace).values()}

    assert len(files) == len(WAYS_TO_START)
    assert not any(Path(file).exists() for file in files)


def test_a_job_that_cannot_start_says_why_and_the_keeper_goes_on(cluster):
    keeper = cluster.start({"agent1": {"users": ["no-such-user"]}}).agents["agent1"].keeper
    (cluster.folder / "file").touch()
    causes = {
        "Cannot enter its workdir -gone: No such file or directory.": {"workdir": "-gone"},
        "Cannot enter its workdir file: Not a directory.": {"workdir": "file"},
        "Cannot enter its workdir gone: No such file or directory.": {"workdir": "gone", "nice": 19},
        "Cannot run its shell no-such-shell: No such file or directory.": {"shell": "no-such-shell"},
        'This host has no user "no-such-user".': {"user": "no-such-user"},
        "${UNSET_HERE} has no value": {"env": {"UNSET_HERE": "a:${UNSET_HERE}"}},
    }
    jobs = {f"job{n}": {"command": cluster.witness.command()} | each for n, each in enumerate(causes.values())}

    *unstarted, own = cluster.wait(cluster.submit(jobs | {"own": {"command": "exit 127", "workdir": "."}})).jobs

    for job, cause in zip(unstarted, causes, strict=True):
        assert (job.state, job.reason, job.message[: len(cause)]) == ("failed_to_start", "spawn_error", cause)
    assert (own.state, own.exit_code, cluster.witness.started) == ("failed", 127, [])
    assert keeper.is_running()


def test_jobs_start_on_a_python_that_was_built_for_an_old_c_library(cluster):
    (cluster.folder / "sitecustomize.py").write_text("import os\ndel os.posix_spawn, os.memfd_create\n")
    start_manager(cluster)
    cluster.start_agent("agent1", env={"PYTHONPATH": str(cluster.folder)})

    for text in in_every_way(cluster, "echo $$; cut -d ' ' -f 6 /proc/$$/stat").values():
        pid, session = text.split()
        assert pid == session


@needs_root
def test_another_users_job_has_that_users_rights_folder_and_environment(cluster):
    start_manager(cluster)
    cluster.start_agent("agent1", {"users": ["nobody"]}, env={"ROOTS_SECRET": "x"})
    (inner := cluster.folder / "open").mkdir(0o755)
    assert cluster.folder.parent.stat().st_mode & 0o777 == 0o700
    nobody = {"user": "nobody", "env": {"PATH": "/opt/bin:${PATH}"}}

    refused = {"whole": {"workdir": str(inner)}, "relative": {"workdir": "open"}}
    status = cluster.wait(cluster.submit({name: {"command": "ls"} | nobody | each for name, each in refused.items()}))
    script = '#!/bin/sh\necho A=1 > "$JOBNET_OUTPUT"; id -Gn > /dev/stdout; pwd; env'
    groups, folder, *variables = printed(cluster, {"job": {"command": script} | nobody})["job"].splitlines()

    assert outcomes(status) == dict.fromkeys(refused, ("failed_to_start", "spawn_error"))
    assert all("Permission denied" in job.message for job in status.jobs)
    assert (groups + "\n", folder) == (subprocess.check_output(["id", "-Gn", "nobody"], text=True), "/")
    environment = dict(line.split("=", 1) for line in variables)
    assert {n for n in environment if not n.startswith("JOBNET_")} == {
        "HOME",
        "USER",
        "LOGNAME",
        "SHELL",
        "PATH",
        "PWD",
    }
    assert environment["PATH"] == "/opt/bin:/usr/local/bin:/usr/bin:/bin"
    assert not Path(environment["JOBNET_OUTPUT"]).exists()


def test_inside_a_job_there_is_no_default_broker(cluster):
    cluster.start()
    run = cluster.submit({"job": {"command": f"XDG_DATA_HOME=$PWD {Path(sys.executable).parent}/jobnet runs"}})

    assert outcomes(cluster.wait(run)) == {"job": ("failed", 2)}
    assert b"Inside a job there is no default broker" in cluster.client.logs(run, "job")
