"""`jobnet logs`: a job's exact bytes, fetched from its host."""

import re

from tests.support.command import in_background, on_terminal
from tests.support.harm import await_exit
from tests.support.waiting import eventually
from tests.support.web_server import Web

GARBLED = "日本語".encode("shift_jis") + b"\xff\x00\x1b]0;title\x07\r\n" + "あ".encode()


def test_output_and_errors_come_back_byte_for_byte_and_upset_no_view(cluster):
    cluster.start()
    first, second = ("".join(f"\\{byte:03o}" for byte in part) for part in (GARBLED[:-1], GARBLED[-1:]))
    run = cluster.submit({"job": {"command": f"printf '{first}'; printf '{second}' >&2; false"}})

    shown = b"".join(on_terminal("wait", run, env=cluster.env))

    assert cluster.jobnet("logs", run, "job", text=False).stdout == GARBLED
    assert rb"\x1b]0;title" in shown
    assert b"\x1b]0;" not in shown
    assert "あ".encode() in shown


def test_follow_waits_for_the_job_and_its_host_and_ends_with_it(cluster):
    agent = cluster.start().agents["agent1"]
    job = {"after": "first", "command": f"echo one; {cluster.witness.command('second', then='echo two')}"}
    run = cluster.submit({"first": {"command": cluster.witness.command("first")}, "job": job})
    assert cluster.jobnet("logs", run, "job").stderr == "job has no output yet: it is pending.\n"

    with in_background(cluster.folder, "logs", run, "job", "--follow", env=cluster.env) as following:
        cluster.witness.open("first")
        eventually(lambda: following.log == "one\n")
        agent.stop()
        eventually(lambda: "does not answer" in following.log)
        agent.start()
        cluster.witness.open("second")
        assert following.wait() == 0
    assert following.log == "one\nagent1 does not answer. Waiting for it.\ntwo\n"


def test_each_attempt_has_its_own_output(cluster):
    cluster.start()
    run = cluster.submit(
        {"net": {"jobs": {"job": {"command": "echo try $JOBNET_ATTEMPT; false", "retry": {"times": 1}}}}}
    )
    cluster.wait(run)

    assert cluster.client.logs(run, "net/job") == b"try 2\n"
    assert cluster.jobnet("logs", run, "net/job", "--attempt", 1, "--follow").stdout == "try 1\n"
    for wrong, says in [
        (["net/job", "--attempt", 3], "no attempt 3"),
        (["net"], "not a job"),
        (["net/jb"], '"net/job"'),
    ]:
        refused = cluster.jobnet("logs", run, *wrong)
        assert (refused.returncode, refused.stdout, says in refused.stderr) == (2, "", True)


def test_with_the_host_away_it_prints_the_stored_tail_and_says_so(cluster):
    agent = cluster.start().agents["agent1"]
    cluster.wait(run := cluster.submit({"job": {"command": "seq 200000"}}))
    whole = "".join(f"{n}\n" for n in range(1, 200_001))
    assert cluster.jobnet("logs", run, "job").stdout == whole

    agent.stop()
    away = cluster.jobnet("logs", run, "job")

    assert (away.returncode, away.stdout) == (0, whole[-2048:])
    assert "agent1 is away, so this is only the stored tail" in away.stderr


def test_writing_to_dev_stderr_by_name_keeps_what_came_before(cluster):
    cluster.start()
    command = "echo one; echo two > /dev/stderr; echo three | tee /dev/stderr > /dev/null; echo four"
    run = cluster.submit({"job": {"command": command}, "silent": {"command": "true"}})

    assert cluster.wait(run).ended_well
    assert cluster.client.logs(run, "job") == b"one\ntwo\nthree\nfour\n"
    silent = cluster.jobnet("logs", run, "silent")
    assert (silent.returncode, silent.stdout, silent.stderr) == (0, "", "")


def test_a_background_childs_output_is_kept_after_its_job_and_its_keeper_have_gone(cluster):
    agent = cluster.start().agents["agent1"]
    child = cluster.witness.command("gate", "head -c 300000 /dev/zero")
    run = cluster.submit({"job": {"command": f"({child}) & printf hi"}})
    assert cluster.wait(run).ended_well

    agent.keeper.kill()
    cluster.witness.open()

    eventually(lambda: cluster.client.logs(run, "job") == b"hi" + bytes(300_000))


def test_a_job_that_outlives_its_keeper_goes_on_writing(cluster):
    agent = cluster.start().agents["agent1"]
    later = cluster.witness.command("gate", "head -c 300000 /dev/zero; touch wrote")
    run = cluster.submit({"job": {"command": f"printf hi; {later}; flock -s {cluster.witness.close('end')} true"}})
    eventually(lambda: cluster.witness.started and cluster.client.logs(run, "job") == b"hi")
    keeper = agent.keeper
    agent.kill()
    keeper.kill()

    cluster.witness.open("gate")
    eventually(lambda: cluster.witness.ended)
    agent.start()
    eventually((cluster.folder / "wrote").exists)
    cluster.witness.open()

    assert cluster.wait(run).state == "lost"
    assert cluster.client.logs(run, "job") == b"hi" + bytes(300_000)


def test_more_jobs_run_than_the_soft_limit_on_open_files_and_they_inherit_that_limit(cluster):
    cluster.start_manager("--host", "agent1", wait=False)
    cluster.start_agent("agent1", {"max_running": 80}, prefix=["sh", "-c", 'ulimit -Sn 40; exec "$@"', "sh"])
    run = cluster.submit({"job": {"for_each": "1..80", "command": cluster.witness.command("gate", "ulimit -Sn")}})
    cluster.witness.await_starts(80)
    cluster.witness.open()

    assert cluster.wait(run).ended_well
    assert {cluster.client.logs(run, f"job[{n}]") for n in range(1, 81)} == {b"40\n"}


NUMBERS = "".join(f"{number}\n" for number in range(1, 300_001)).encode()
GAP = re.compile(rb"\njobnet: ([0-9,]+) bytes are left out here\.\n")


def left_out_of(shown, whole):
    """Checks that what is shown is the whole output, in order, apart from the gaps that it tells of."""
    first, *rest = GAP.split(shown)
    at, gaps = len(first), [int(gap.replace(b",", b"")) for gap in rest[::2]]
    assert first and whole.startswith(first) and rest[-1]
    for gap, kept in zip(gaps, rest[1::2], strict=True):
        assert whole[at + gap :].startswith(kept)
        at += gap + len(kept)
    assert at == len(whole)
    return sum(gaps)


def test_past_max_output_the_head_and_the_end_are_kept_and_every_reader_is_told(cluster):
    cluster.start({"agent1": {"max_output": "100kB"}})
    run = cluster.submit({"job": {"command": f"seq 100000; {cluster.witness.command('gate', 'seq 100001 300000')}"}})
    with in_background(cluster.folder, "logs", run, "job", "--follow", env=cluster.env) as following:
        eventually(lambda: following.log.endswith("\n100000\n"))
        cluster.witness.open()
        assert following.wait() == 0
    assert left_out_of(following.log.rpartition("This is not all")[0].encode(), NUMBERS)

    shown = cluster.jobnet("logs", run, "job", text=False)
    left_out = left_out_of(shown.stdout, NUMBERS)
    assert 75_000 <= len(NUMBERS) - left_out <= 100_000
    assert f"{left_out:,} bytes are left out" in shown.stderr.decode()
    answer = Web(cluster).api.get(f"/api/runs/{run}/logs", params={"path": "job"})
    assert (answer.content, answer.headers["Jobnet-Output-Left-Out"]) == (shown.stdout, str(left_out))


def test_what_a_job_leaves_in_the_background_is_bounded_too_and_needs_no_keeper(cluster):
    agent, witness = cluster.start({"agent1": {"max_output": "100kB"}}).agents["agent1"], cluster.witness
    background = f"flock --shared {witness.close('gate')} true; seq 2 300000"
    run = cluster.submit({"job": {"for_each": "1..2", "command": f"echo 1; ({background}) &"}})
    assert cluster.wait(run).ended_well
    keeper = agent.keeper
    [copier] = [child for child in keeper.children() if "jobnet_agent.keeper.copier" in child.cmdline()]
    keeper.kill()
    witness.open()
    await_exit(copier.pid)

    for path in ("job[1]", "job[2]"):
        assert len(NUMBERS) - left_out_of(cluster.client.logs(run, path), NUMBERS) <= 100_000
