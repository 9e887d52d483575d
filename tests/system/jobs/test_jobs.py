"""What a job is given, and how its end is judged."""

from pathlib import Path

import psutil

from tests.support.waiting import eventually

MB = 1_000_000


def test_a_job_gets_the_agents_environment_its_own_and_jobnets(cluster):
    cluster.start_manager(wait=False)
    agents = {"KEPT": "agent's", "STAGE": "agent's", "JOBNET_SECRET": "x", "JOBNET_ITEM": "stale"}
    cluster.start_agent("agent1", {"classes": {"c": {}}}, env=agents)
    units = {"店": {"for_each": ["010"], "exec_agent": "agent1!c", "env": {"OWN": "a b\n'c'"}, "command": "env -0"}}
    run = cluster.submit({"net": {"jobs": units}, "bare": {"command": "env -0"}}, exec_agent="agent1", env={"STAGE": 1})
    assert cluster.wait(run).ended_well

    def environment(path):
        return dict(entry.split("=", 1) for entry in cluster.client.logs(run, path).decode().split("\0")[:-1])

    own = {"RUN": run, "JOB": "net/店[010]", "HOST": "agent1", "CLASS": "c", "ATTEMPT": "1", "ITEM": "010"}
    expected = {f"JOBNET_{name}": value for name, value in own.items()}
    expected |= {"KEPT": "agent's", "STAGE": "1", "OWN": "a b\n'c'", "JOBNET_BROKER": None, "JOBNET_SECRET": None}
    found, bare = environment("net/店[010]"), environment("bare")
    assert {name: found.get(name) for name in expected} == expected
    assert (bare["JOBNET_CLASS"], bare["JOBNET_ITEM"], bare.get("OWN")) == ("", "", None)


def test_a_job_starts_in_its_folder_with_no_input_and_nothing_of_the_agents_open(cluster):
    cluster.start()
    look = "pwd; readlink /proc/$$/fd/0; ls /proc/$$/fd; yes | head -n 0"
    run = cluster.submit({"default": {"command": look}, "moved": {"command": look, "workdir": "witness"}})

    assert cluster.wait(run).ended_well
    assert cluster.client.logs(run, "default").decode().split() == [str(cluster.folder), "/dev/null", "0", "1", "2"]
    assert cluster.client.logs(run, "moved").decode().split() == [
        str(cluster.witness.folder),
        "/dev/null",
        "0",
        "1",
        "2",
    ]


def test_exit_codes_decide_and_a_failure_skips_only_what_follows_it(cluster):
    cluster.start()
    units = {
        "bad": {"jobs": {"seven": {"command": "true\nexit 7"}, "signalled": {"command": "kill -TERM $$"}}},
        "next": {"after": "bad", "jobs": {"job": {"command": cluster.witness.command()}}},
        "absent": {"command": "-no-such-command"},
        "shard": {"for_each": "1..3", "command": cluster.witness.command()},
        "last": {"after": "shard", "command": cluster.witness.command()},
    }

    status = cluster.wait(cluster.submit(units))

    assert [(job.path, job.state, job.exit_code) for job in status.jobs[:4]] == [
        ("bad/seven", "failed", 7),
        ("bad/signalled", "failed", 143),
        ("next/job", "skipped", None),
        ("absent", "failed", 127),
    ]
    assert all(job.message for job in status.jobs[:4])
    assert [(net.path, net.state) for net in status.jobnets] == [("bad", "failed"), ("next", "skipped")]
    assert (status.state, sorted(cluster.witness.ended[:3])) == ("failed", ["shard[1]", "shard[2]", "shard[3]"])
    assert cluster.witness.started[3:] == ["last"]


def test_a_background_child_is_left_alone_and_holds_nothing_up(cluster):
    cluster.start()
    run = cluster.submit({"job": {"command": "sleep 600 & echo $! > pid; echo hi"}})

    assert cluster.wait(run).ended_well
    assert cluster.client.logs(run, "job") == b"hi\n"
    assert cluster.client.host("agent1").running == 0
    child = psutil.Process(int((cluster.folder / "pid").read_text()))
    eventually(lambda: child.cmdline() == ["sleep", "600"])


def test_200_mb_with_no_line_end_arrive_whole_and_stay_out_of_memory(cluster):
    agent = cluster.start().agents["agent1"]
    pids = [agent.pid, agent.keeper.pid, cluster.manager.pid, cluster.redis.pid]
    before = [peak_memory(pid) for pid in pids]

    run = cluster.submit({"job": {"command": f"head -c {200 * MB} /dev/zero; printf end"}})
    assert cluster.wait(run).ended_well
    size, last = 0, b""
    for piece in cluster.client.stream_logs(run, "job"):
        size, last = size + len(piece), piece

    assert (size, last[-4:]) == (200 * MB + 3, b"\0end")
    assert max(peak_memory(pid) - earlier for pid, earlier in zip(pids, before, strict=True)) < 30 * MB


def peak_memory(pid):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def test_a_kill_ends_every_process_of_the_session_before_the_slot_is_free(cluster):
    cluster.start({"agent1": {"max_running": 1}})
    stubborn = "trap '' TERM; sleep 600 & echo $! >> pids; timeout 600 sleep 600 & echo $! $$ >> pids; touch up; wait"
    survivors = "for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done; true"
    run = cluster.submit({"stubborn": {"command": stubborn}, "next": {"command": survivors}})
    eventually((cluster.folder / "up").exists)

    assert cluster.jobnet("kill", run, "stubborn").returncode == 0

    killed, following = cluster.wait(run).jobs
    assert (killed.state, killed.reason, killed.exit_code) == ("killed", "requested", 128 + 9)
    assert (killed.ended_at - killed.started_at).total_seconds() >= 10
    assert (following.state, cluster.client.logs(run, "next")) == ("succeeded", b"")


def test_killing_a_run_reaches_jobs_three_levels_down(cluster):
    cluster.start({"agent1": {"max_running": 2}})
    gated = cluster.witness.command("gate")
    units = {"job": {"for_each": "1..4", "command": gated}, "later": {"after": "job", "command": gated}}
    units |= {"sent": {"exec_agent": "absent", "command": gated}}
    run = cluster.submit({"a": {"jobs": {"b": {"jobs": {"c": {"jobs": units}}}}}})
    cluster.await_counts(run, running=2, waiting=2, sent=1, pending=1)
    starts = cluster.witness.await_starts(2)

    cluster.client.kill(run)

    status = cluster.wait(run)
    assert (status.state, status.counts) == ("killed", {"killed": 5, "skipped": 1})
    assert not any(psutil.pid_exists(start.pid) for start in starts)
    assert (cluster.witness.starts, cluster.witness.ended) == (starts, [])
