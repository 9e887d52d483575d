"""What a file says about its commands' shell, variables and priority holds on the host."""

import os


def outcomes(cluster, run):
    return {job.path: (job.state, cluster.client.logs(run, job.path).decode()) for job in cluster.wait(run).jobs}


def test_each_command_runs_under_the_program_that_its_file_chose(cluster):
    cluster.start()
    run = cluster.submit(
        {
            "lines": {"command": "cd /no/such/folder 2>/dev/null\necho went on"},
            "line": {"command": "false; echo went on\n"},
            "plain": {"shell": "sh", "command": "false\necho went on"},
            "strict": {
                "shell": "bash -eo pipefail",
                "jobs": {
                    "pipe": {"command": "false | cat; echo went on"},
                    "script": {"command": "#!/usr/bin/awk -f\nBEGIN { print 6 * 7 }"},
                },
            },
            "bash": {"command": "#!/bin/bash\nif [[ a == a* ]]; then echo matched; fi"},
        }
    )

    assert outcomes(cluster, run) == {
        "lines": ("failed", ""),
        "line": ("succeeded", "went on\n"),
        "plain": ("succeeded", "went on\n"),
        "strict/pipe": ("failed", ""),
        "strict/script": ("succeeded", "42\n"),
        "bash": ("succeeded", "matched\n"),
    }


def test_nice_is_inherited_and_stays_with_its_job(cluster):
    cluster.start()
    units = {"low": {"nice": 19, "jobs": {"job": {"command": "nice"}}}, "next": {"after": "low", "command": "nice"}}

    found = outcomes(cluster, cluster.submit(units))

    assert found == {"low/job": ("succeeded", "19\n"), "next": ("succeeded", f"{os.nice(0)}\n")}


def test_a_variable_that_names_itself_extends_the_hosts_value(cluster):
    inbox = cluster.folder / "inbox"
    inbox.mkdir()
    (inbox / "ready").touch()
    cluster.start_manager(wait=False)
    cluster.start_agent("agent1", env={"PATH": "/usr/bin:/bin", "SITE": str(cluster.folder)})
    units = {
        "job": {"env": {"PATH": "/inner:${PATH}"}, "workdir": "${SITE}", "command": "echo $PATH; pwd"},
        "wait": {"wait_for": {"file": "${SITE}/ready"}},
        "unset": {"env": {"NOWHERE": "a:${NOWHERE}"}, "command": "true"},
    }
    run = cluster.submit(units, exec_agent="agent1", env={"PATH": "/outer:${PATH}", "SITE": "${SITE}/inbox"})

    status = cluster.wait(run)
    assert cluster.client.logs(run, "job").decode().split() == ["/inner:/outer:/usr/bin:/bin", str(inbox)]
    assert status.job("wait").state == "succeeded"
    assert status.job("unset").state == "failed_to_start" and "${NOWHERE} has no value" in status.job("unset").message
