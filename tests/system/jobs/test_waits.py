"""Waits across dates and for single units, on a whole cluster."""

from jobnet.client.schedules import Schedules

OWN_YESTERDAY = {"yesterday": {"wait_for": {"jobnet": "daily", "date": "previous"}}}


def submit(cluster, name, day, jobs, **root):
    return cluster.client.submit(cluster.write({"name": name, "jobs": jobs, **root}), date=f"2020-03-{day}")


def test_a_failed_day_holds_up_the_next_until_it_is_rerun_also_through_a_failover(cluster):
    cluster.start()
    mended, log = cluster.folder / "mended", cluster.folder / "dates"
    post = {"post": {"after": "yesterday", "command": f"test -e {mended} && echo $JOBNET_DATE >> {log}"}}
    first = submit(cluster, "daily", 10, OWN_YESTERDAY | post, overlap="queue")
    assert cluster.wait(first).state == "failed"
    second = submit(cluster, "daily", 11, OWN_YESTERDAY | post, overlap="queue")
    assert "for 2020-03-10 to end well" in cluster.await_state(second, "yesterday", "running").message
    assert f"daily@2020-03-10 failed: `jobnet rerun {first}`." in cluster.client.why(second)
    cluster.manager.stop()
    cluster.start_manager()
    mended.touch()
    cluster.client.rerun(first)
    assert cluster.wait(second).state == "succeeded"
    assert log.read_text().split() == ["2020-03-10", "2020-03-11"]


def test_a_range_ends_by_a_mark_and_a_skip_and_another_by_a_deploy(cluster):
    cluster.start()
    cluster.wait(failed := submit(cluster, "daily", 10, {"post": {"command": "false"}}))
    week, other = (
        submit(cluster, "weekly", day, {"w": {"wait_for": {"jobnet": "daily", "date": "-6..-1"}}}) for day in (12, 13)
    )
    assert "for 2020-03-10 and 2020-03-11 to" in cluster.await_state(week, "w", "running").message
    cluster.client.mark(failed, "post", "succeeded", "Posted by hand")
    assert cluster.jobnet("skip", "daily@2020-03-11").returncode == 0
    assert cluster.wait(week).state == "succeeded"
    assert "for 2020-03-12 to" in cluster.client.status(other).job("w").message
    rule = {"cron": "0 0 * * tue", "timezone": "UTC"}
    Schedules(cluster.client).add(
        cluster.write({"name": "daily", "schedule": rule, "jobs": {"a": {"command": "true"}}})
    )
    assert cluster.wait(other).state == "succeeded"


def test_a_wait_for_a_unit_ends_with_it_or_by_the_outcome_once_its_run_is_gone(cluster):
    cluster.start()
    jobs = {"early": {"command": "true"}, "late": {"command": cluster.witness.command("gate")}}
    daily = submit(cluster, "daily", 10, jobs | {"repair": {"after": "early", "when": "failed", "command": "true"}})
    waits = {path: {"wait_for": {"jobnet": "daily", "unit": path}} for path in ("early", "repair")}
    run = submit(cluster, "report", 10, waits)
    typo = submit(cluster, "typo", 10, {"w": {"wait_for": {"jobnet": "daily", "unit": "eraly"}, "timeout": "0.2s"}})
    cluster.await_state(run, "early", "succeeded")
    assert 'has no unit "eraly"' in cluster.wait(typo).job("w").message
    cluster.witness.open("gate")
    assert (cluster.wait(daily).state, cluster.states(run)["repair"]) == ("succeeded", "running")
    cluster.client.purge([daily])
    assert cluster.wait(run).state == "succeeded"


def test_try_and_simulate_pass_a_wait_for_a_yesterday_that_never_was(cluster):
    post = {"post": {"after": "yesterday", "command": "true", "estimate": "1m"}}
    file = cluster.write({"name": "daily", "jobs": OWN_YESTERDAY | post})
    for command in (["try"], ["simulate", "--cluster", cluster.write({"hosts": {"agent1": {}}}, "cluster")]):
        done = cluster.jobnet(*command, file)
        assert (done.returncode, "waits for a run" in done.stderr) == (0, False), done.stdout + done.stderr
