"""The archive of a whole cluster."""

import subprocess
import sys
from contextlib import suppress

import psutil
from sqlalchemy.exc import DBAPIError

from tests.support.archives import Archive
from tests.support.postgresql import PASSWORD
from tests.support.waiting import eventually


def await_counts(archive, *counts):
    def are_there():
        with suppress(DBAPIError):  # Its tables may be yet to come.
            return archive.counts() == counts

    eventually(are_there)


def problems(cluster):
    return {problem.id: problem.message for problem in cluster.client.health().problems}


def test_jobs_go_on_and_no_row_is_lost_while_the_database_is_locked_or_killed_and_the_manager_too(cluster, archive):
    config = {"archive": archive.url, "groups": {"app": ["agent1"]}}
    cluster.start(config=config)
    jobs = {
        "list": {"command": "printf 'ITEM=a\\nITEM=b\\n' > $JOBNET_OUTPUT", "outputs": ["ITEM"]},
        "each": {"after": "list", "for_each": {"output": "ITEM"}, "command": "true", "exec_agent": "app"},
    }
    assert cluster.wait(cluster.submit(jobs)).state == "succeeded"
    await_counts(archive, 1, 3, 1)
    copies = archive.sql("SELECT path, host, host_group FROM attempts WHERE path != 'list' ORDER BY path")
    assert copies == [("each[a]", "agent1", "app"), ("each[b]", "agent1", "app")]

    [worker] = psutil.Process(cluster.manager.pid).children()
    assert PASSWORD not in str(worker.as_dict(["cmdline", "environ"]))
    worker.kill()
    assert cluster.wait(cluster.submit(jobs)).state == "succeeded"
    await_counts(archive, 2, 6, 2)

    [worker] = psutil.Process(cluster.manager.pid).children()
    with archive.locked():
        assert cluster.wait(cluster.submit(jobs)).state == "succeeded"
        cluster.manager.kill()
        eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    if archive.server:
        archive.server.kill()
    cluster.start_manager(config=config)
    assert cluster.wait(cluster.submit(jobs)).state == "succeeded"
    if archive.server:
        eventually(lambda: "archive:away" in problems(cluster))
        archive.server.start()

    await_counts(archive, 4, 12, 4)
    eventually(lambda: not problems(cluster))
    written = [service.log.encode() for service in cluster.services]
    written += [file.read_bytes() for file in cluster.redis.folder.rglob("*.aof")]
    assert not any(PASSWORD.encode() in text for text in written)


def test_the_default_archive_waits_for_a_state_folder_and_outlives_keep(cluster):
    cluster.archives = True
    (in_the_way := cluster.folder / "jobnet-manager").touch()
    cluster.start(None, "--keep", "1s")
    cluster.wait(run := cluster.submit({"job": {"command": "true"}}))
    assert "--state-dir" in eventually(lambda: problems(cluster).get("archive:away"))

    in_the_way.unlink()
    eventually(lambda: not cluster.client.runs())

    assert Archive(f"sqlite:///{in_the_way}/archive.sqlite").sql("SELECT id, state FROM runs") == [(run, "succeeded")]
    assert in_the_way.stat().st_mode & 0o077 == 0


def test_only_the_worker_imports_the_databases_libraries():
    code = "import sys, jobnet_manager.ui.cli.watching, jobnet_manager.service.manager; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sqlalchemy", "psycopg"} & set(imported)
