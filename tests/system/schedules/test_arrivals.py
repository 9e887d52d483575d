"""Files that arrive on a whole cluster. The jobs are the witnesses."""

import json
import os

import psutil

from tests.support.harm import back_up, restore, resume_after_restore
from tests.support.waiting import eventually

NAMES = [b"a b.csv", b"[1] 'x' \"$y\".csv", b"two\nlines.csv", "到着.csv".encode(), "到着.csv".encode("shift_jis")]


def written(path):
    return sorted(path.read_bytes().split(b"\0")[:-1]) if path.exists() else []


def arrive(folder, names):
    paths = [os.fsencode(folder) + b"/" + name for name in names]
    for path in paths:
        os.close(os.open(path, os.O_CREAT))
    return paths


def watch(cluster):
    """Returns the folder, which is not made yet, and the log in which each run's job writes its file."""
    folder, log = cluster.folder / "in", cluster.folder / "log"
    on_file = {"host": "agent1", "glob": f"{folder}/*.csv", "existing": "run", "settle": "0.2s"}
    jobs = {"load": {"command": f"printf '%s\\0' \"$JOBNET_FILE\" >> {log}"}}
    file = cluster.write({"name": "feed", "schedule": {"on_file": on_file, "timezone": "UTC"}, "jobs": jobs})
    assert cluster.jobnet("schedule", "add", file).returncode == 0
    return folder, log


def await_one_run_each(cluster, log, paths):
    eventually(lambda: len(written(log)) >= len(paths) and all(run.ended_well for run in cluster.client.runs()))
    assert (written(log), len(cluster.client.runs())) == (sorted(paths), len(paths))


def test_each_file_starts_one_run_with_its_exact_name_across_restarts_of_everything(cluster):
    agent, (folder, log) = cluster.start().agents["agent1"], watch(cluster)
    eventually(lambda: any(f"{folder} cannot be read" in own.message for own in cluster.client.health().problems))

    folder.mkdir()
    paths = arrive(folder, NAMES)
    await_one_run_each(cluster, log, paths)

    agent.stop()
    cluster.manager.stop()
    cluster.redis.kill()
    paths += arrive(folder, [b"in the outage.csv"])
    cluster.redis.start()
    cluster.manager.start()
    agent = cluster.start_agent("agent1", state_dir=cluster.folder / "new")
    await_one_run_each(cluster, log, paths)
    assert json.loads(cluster.jobnet("status", "feed", "--json").stdout)["file"] == f"{folder}/in the outage.csv"

    cluster.jobnet("schedule", "remove", "feed")
    eventually(lambda: len(psutil.Process(agent.pid).children()) == 1)  # Its keeper.


def test_a_file_whose_run_a_restore_forgot_does_not_run_again(cluster):
    folder, log = watch(cluster.start())
    folder.mkdir()
    copy, paths = back_up(cluster), arrive(folder, NAMES[-1:])
    await_one_run_each(cluster, log, paths)
    [forgotten] = cluster.client.runs()

    restore(cluster, copy)
    resume_after_restore(cluster)

    await_one_run_each(cluster, log, paths + arrive(folder, [b"later.csv"]))
    assert cluster.client.summary(forgotten.id).file == forgotten.file


def test_a_pattern_lists_its_new_files_for_a_for_each(cluster):
    folder, log = cluster.start().folder / "in [1]", cluster.folder / "log"
    folder.mkdir()
    arrive(folder, [b"old.csv"])
    wait = {"wait_for": {"glob": "*.csv", "new": True, "settle": "1s"}, "workdir": str(folder), "outputs": ["FILES"]}
    load = {"after": "wait", "for_each": {"output": "FILES"}, "command": f"printf '%s\\0' \"$JOBNET_ITEM\" >> {log}"}
    run = cluster.submit({"wait": wait, "load": load})
    cluster.await_state(run, "wait", "running")

    cluster.agents["agent1"].stop()
    paths = arrive(folder, NAMES)
    arrive(folder, [b".hidden.csv"])
    cluster.agents["agent1"].start()

    assert cluster.wait(run).ended_well
    assert written(log) == sorted(paths)
