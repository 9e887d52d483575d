"""A `for_each` over an output, on whole clusters."""

import json
import os
import shlex

from jobnet.broker.keys import Key, RunKey
from jobnet_manager.tools.planning import plan_date
from tests.support.waiting import eventually
from tests.support.web_server import Web

NAMES = {
    b"plain.csv": "plain.csv",
    b"a b [1] 100%.csv": "a b %5B1%5D 100%25.csv",
    b'it\'s "$(x)" <b>#?&.csv': 'it\'s "$(x)" <b>#?&.csv',
    "売上.csv".encode(): "売上.csv",
    b"two\nlines\x1b.csv": "two%0Alines%1B.csv",
    b"\x94\x84\x8f\xe3.csv": "%94%84%8F%E3.csv",
}
"""File names, and how each stands in a path."""


def test_file_names_arrive_as_they_are_and_every_reader_takes_their_paths(cluster):
    cluster.start()
    (inbox := cluster.folder / "in").mkdir()
    for name in NAMES:
        (inbox / os.fsdecode(name)).write_bytes(name.hex().encode())
    arrive = {"wait_for": {"glob": f"{inbox}/*.csv", "settle": "1s"}, "outputs": ["FILES"]}
    load = {"after": "arrive", "for_each": {"output": "FILES"}, "command": 'cat "$JOBNET_ITEM"'}
    run = cluster.submit({"arrive": arrive, "load": load})

    status, web = cluster.wait(run), Web(cluster)

    paths = {name: f"load[{inbox}/{NAMES[name]}]" for name in sorted(NAMES)}
    assert status.ended_well
    assert [job.path for job in status.jobs] == ["arrive", *paths.values()]
    for name, path in paths.items():
        assert cluster.client.logs(run, path) == name.hex().encode()
        assert web.api.get(f"/runs/{run}", params={"path": path}).status_code == 200
    page = web.api.get(f"/runs/{run}", params={"path": "load"}).text
    assert "売上.csv" in page
    assert "<b>#" not in page
    assert web.api.get(f"/runs/{run}/timeline").status_code == 200
    odd = paths[b"\x94\x84\x8f\xe3.csv"]
    assert cluster.jobnet("rerun", run, odd).returncode == 0
    assert cluster.wait(run).job(odd).attempt == 2
    assert len(json.loads(cluster.jobnet("history", run, "--json").stdout)) == len(NAMES) + 4


def test_a_long_list_outlasts_the_journal_a_failover_and_packing(cluster):
    cluster.start()
    agent, gate = cluster.agents["agent1"], cluster.witness.command("gate")
    (source := cluster.folder / "list").write_text("".join(f"ID={os.urandom(20_000).hex()}\n" for _ in range(40)))
    load = {"after": "list", "for_each": {"output": "ID"}, "hold": True, "command": "echo ${#JOBNET_ITEM}"}
    write = f'{gate}; cat {shlex.quote(str(source))} > "$JOBNET_OUTPUT"'
    run = cluster.submit({"list": {"command": write, "outputs": ["ID"]}, "load": load})
    eventually(lambda: cluster.witness.started)
    keeper = agent.keeper
    agent.stop()
    cluster.witness.open("gate")
    keeper.wait(30)
    agent.start()
    cluster.await_state(run, "list", "succeeded")
    cluster.manager.stop()
    cluster.start_manager()

    cluster.client.release(run, "load")

    assert cluster.wait(run).ended_well
    eventually(lambda: not cluster.redis.client.exists(Key.RUNS_TO_PACK))
    assert cluster.redis.client.hlen(RunKey.LISTS.of(run)) > 1
    paths = [f"load[{line.removeprefix('ID=')}]" for line in source.read_text().split()]
    assert [job.path for job in cluster.client.status(run).jobs[1:]] == paths
    cluster.client.rerun(run, paths[-1])
    assert cluster.wait(run).job(paths[-1]).attempt == 2
    assert cluster.client.logs(run, paths[-1]) == b"40000\n"


def test_old_copies_keep_their_output_and_others_can_wait_for_a_copy(cluster):
    cluster.start()
    (source := cluster.folder / "list").write_text("ID=a\nID=b\n")
    jobs = {
        "list": {"command": f'cat {source} > "$JOBNET_OUTPUT"', "outputs": ["ID"], "hold": True},
        "load": {"after": "list", "for_each": {"output": "ID"}, "command": "echo $JOBNET_ITEM$JOBNET_ATTEMPT"},
    }
    run = cluster.submit(jobs, name="import")
    waiting = cluster.write({"jobs": {"wait": {"wait_for": {"jobnet": "import", "unit": "load[b]"}}}})
    waiter = cluster.client.submit(waiting, date=cluster.client.summary(run).date)
    cluster.await_state(waiter, "wait", "running")
    cluster.client.release(run, "list")
    assert cluster.wait(waiter).ended_well
    cluster.wait(run)

    source.write_text("ID=b\nID=c\n")
    cluster.client.rerun(run, "list")

    assert [job.path for job in cluster.wait(run).jobs] == ["list", "load[b]", "load[c]"]
    assert [cluster.client.logs(run, f"load[{item}]") for item in "abc"] == [b"a1\n", b"b2\n", b"c1\n"]
    assert "no longer part of the run" in cluster.client.why(run, "load[a]")[0]
    assert [job.path for job in cluster.client.jobs(name="import", path="load[c]")] == ["load[c]"]


def test_predictions_say_which_lists_they_assumed_and_can_be_told(cluster):
    cluster.start({"agent1": {"max_running": 1}})
    jobs = {
        "list": {"command": 'printf "ID=%s\\n" a b c > "$JOBNET_OUTPUT"', "outputs": ["ID"], "estimate": "0s"},
        "load": {"after": "list", "for_each": {"output": "ID"}, "command": "true", "estimate": "1h"},
    }
    file, hosts = cluster.write({"jobs": jobs}, "import"), cluster.write({"hosts": {"agent1": {"max_running": 1}}})

    def simulated(*options):
        found = json.loads(cluster.jobnet("simulate", file, "--cluster", hosts, "--json", *options).stdout)
        return (
            [job["path"] for job in found["runs"][0]["jobs"][1:]],
            found["makespan_s"],
            " ".join(found["assumptions"]),
        )

    paths, seconds, assumed = simulated()
    assert (paths, seconds) == (["load[item1]"], 3600)
    assert "The list ID of import/list is taken to have 1 item, as no earlier run tells" in assumed
    assert simulated("--items", "ID=0")[:2] == (["load"], 0)

    cluster.wait(earlier := cluster.client.submit(file))
    paths, seconds, assumed = simulated("--from-run", earlier, "--items", "ID=4")
    assert paths == ["load[a]", "load[b]", "load[c]", "load[item1]"]
    assert seconds < 3600
    assert "4 items, as --items says" in assumed

    today = cluster.client.summary(earlier).date
    jobs["list"]["not_before"] = "47:59"
    cluster.client.submit(cluster.write({"jobs": jobs, "timezone": "UTC"}, "import"), date=today)
    assert any("3 items, as in an earlier run" in note for note in plan_date(cluster.client, today).notes)
    told = plan_date(cluster.client, today, {"ID": 7})
    assert any("7 items, as --items says" in note for note in told.notes)
    assert not any(run.untimed_paths or run.stuck for run in told.runs)
