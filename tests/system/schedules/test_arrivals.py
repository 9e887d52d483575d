"""Files that arrive on a whole cluster. The jobs are the witnesses."""

import json
import os

import psutil

from tests.support.waiting import eventually

NAMES = [b"a b.csv", b"[1] 'x' \"$y\".csv", b"two\nlines.csv", "到着.csv".encode(), "到着.csv".encode("shift_jis")]


def written(path):
    return sorted(path.read_bytes().split(b"\0")[:-1]) if path.exists() else []


def arrive(folder, names):
    paths = [os.fsencode(folder) + b"/" + name for name in names]
    for path in paths:
        os.close(os.open(path, os.O_CREAT))
    return paths


def test_each_file_starts_one_run_with_its_exact_name_across_restarts_of_everything(cluster):
    agent, folder, log = cluster.start().agents["agent1"], cluster.folder / "in", cluster.folder / "log"
    on_file = {"host": "agent1", "glob": f"{folder}/*.csv", "existing": "run", "settle": "0.2s"}
    jobs = {"load": {"command": f"printf '%s\\0' \"$JOBNET_FILE\" >> {log}"}}
    file = cluster.write({"name": "feed", "schedule": {"on_file": on_file, "timezone": "UTC"}, "jobs": jobs})
    assert cluster.jobnet("schedule", "add", file).returncode == 0
    eventually(lambda: any(f"{folder} cannot be read" in own.message for own in cluster.client.health().problems))

    folder.mkdir()
    paths = arrive(folder, NAMES)
    eventually(lambda: written(log) == sorted(paths))
    eventually(lambda: all(run.ended_well for run in cluster.client.runs()))

    agent.stop()
    cluster.manager.stop()
    cluster.redis.kill()
    paths += arrive(folder, [b"in the outage.csv"])
    cluster.redis.start()
    cluster.manager.start()
    agent = cluster.start_agent("agent1", state_dir=cluster.folder / "new")
    eventually(lambda: len(written(log)) >= len(paths) and all(run.ended_well for run in cluster.client.runs()))
    assert (written(log), len(cluster.client.runs())) == (sorted(paths), len(paths))
    assert json.loads(cluster.jobnet("status", "feed", "--json").stdout)["file"] == f"{folder}/in the outage.csv"

    cluster.jobnet("schedule", "remove", "feed")
    eventually(lambda: psutil.Process(agent.pid).children() == [agent.keeper])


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
