"""An imported crontab, run on a real agent. What each line must print is what Debian's cron 3.0pl1-162 gives."""

import json
import os
import pwd

import pytest

from tests.support.network import needs_root

CRONTAB = r"""
* * * * * pwd; echo "$PATH|$SHELL"; cat
A = two words # no comment
B="  padded  "
C='"twice"'
D=$HOME/x:${A}:$$PATH:$${B} ~
E=""
"F" = it's
PATH=$PATH:/usr/bin:/bin
HOME=/usr
* * * * * pwd; printf '[\%s]' "$A" "$B" "$C" "$D" "${E-unset}" "$F" "$PATH" "${G:-none}"
* * * * * cat%one $HOME `x`%%END%50\% \n \\% x\
* * * * * printf '\%s ' 'a\\b' 'c\d' 'e\\\\f' 日本語 # c
* * * * * false; cat; echo on \\%in%
* * * * * cat%
SHELL=/bin/bash
A=changed
* * * * * echo {1..3} $A $SHELL; read x; echo $x%%a
"""
PRINTED = [
    "HOME\n/usr/bin:/bin|/bin/sh\n",
    "/usr\n[two words # no comment][  padded][twice][$HOME/x:${A}:$$PATH:$${B} ~][][it's][$PATH:/usr/bin:/bin][none]",
    "one $HOME `x`\n\nEND\n50% \\n \\% x\\\n",
    "a\\b c\\d e\\\\f 日本語 ",
    "in\non \\\n",
    "",
    "1 2 3 changed /bin/bash\n\n",
]


def printed(cluster, run):
    [job] = cluster.wait(run).jobs
    assert job.state == "succeeded", job.message
    return cluster.client.logs(run, job.path).decode()


def test_imported_lines_behave_as_under_cron(cluster):
    (home := cluster.folder / "home").mkdir()
    cluster.start_manager()
    cluster.start_agent("app1", env={"HOME": str(home)})
    (source := cluster.folder / "crontab").write_text(CRONTAB)
    options = "--crontab", "--host", "app1", "--timezone", "UTC", "--out", cluster.folder / "out", "--json"

    done = cluster.jobnet("import", source, *options)

    assert done.returncode == 0, done.stdout + done.stderr
    runs = [cluster.client.submit(jobnet["file"]) for jobnet in json.loads(done.stdout)["jobnets"]]
    assert [printed(cluster, run).replace(str(home), "HOME") for run in runs] == PRINTED


@needs_root
@pytest.mark.parametrize(("user", "options"), [("daemon", ["--system"]), ("", ["--user", "daemon"])])
def test_a_line_runs_as_its_user_in_that_users_home(cluster, user, options):
    cluster.start({"app1": {"users": ["daemon"]}})
    (source := cluster.folder / "crontab").write_text(
        f"@daily {user} id -un; pwd -P; echo $HOME $LOGNAME $SHELL; cat%in"
    )
    options = *options, "--crontab", "--host", "app1", "--timezone", "UTC", "--out", cluster.folder / "out", "--json"

    [jobnet] = json.loads(cluster.jobnet("import", source, *options).stdout)["jobnets"]

    home = pwd.getpwnam("daemon").pw_dir
    expected = ["daemon", os.path.realpath(home), home, "daemon", "/bin/sh", "in"]
    assert printed(cluster, cluster.client.submit(jobnet["file"])).split() == expected
