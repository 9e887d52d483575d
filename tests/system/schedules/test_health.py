"""The health of real clusters, and the notices that a real manager sends of it."""

from tests.support.waiting import eventually


def kinds(cluster):
    return [problem.kind for problem in cluster.client.operations.health.report().problems]


def titles(hook):
    return [notice["title"] for notice in hook.received]


def test_health_names_the_managers_and_misses_the_last(cluster):
    assert kinds(cluster) == ["no_manager"]
    cluster.start()
    standby, report = cluster.start_manager(), cluster.client.operations.health.report
    [name] = eventually(lambda: report().standbys)
    assert str(standby.pid) in name and str(cluster.manager.pid) in report().manager
    assert (report().ok, report().hosts_online) == (True, 1)
    cluster.manager.stop()
    eventually(lambda: report().manager == name)
    assert not report().standbys


def test_a_problem_is_told_once_through_a_failover(cluster, hook):
    config = {"channels": {"ops": hook.url}, "notify": {"channel": "ops"}}
    cluster.start(config=config)
    cluster.start_manager(config=config)
    cluster.client.operations.cluster.pause()
    assert "paused the cluster" in hook.await_notices(1)[0]["message"]
    eventually(lambda: not cluster.redis.client.xlen("jobnet:notices"))
    cluster.manager.stop()
    cluster.redis.client.config_set("maxmemory", 1)
    assert "The broker is full" in hook.await_notices(2)[1]["message"]
    assert titles(hook) == ["jobnet: 1 new problem"] * 2
    cluster.redis.client.config_set("maxmemory", 0)


def test_a_tick_that_must_queue_is_told(cluster, hook):
    cluster.start(config={"channels": {"ops": hook.url}})
    schedule = {"cron": "* * * * * *", "timezone": "UTC"}
    jobs = {"slow": {"command": cluster.witness.command("gate")}}
    file = cluster.write({"jobs": jobs, "schedule": schedule, "notify": {"channel": "ops", "on": "blocked"}})
    cluster.jobnet("schedule", "add", file)
    eventually(lambda: len(cluster.client.runs()) >= 4 and hook.received)
    assert titles(hook) == ["jobnet: jobnet must queue"]
    assert "Queued behind run" in hook.received[0]["message"]


def test_a_lost_job_that_holds_a_resource_and_the_next_run_is_a_problem_until_it_is_marked(cluster):
    cluster.start(None, "--host-timeout", "3s", config={"resources": {"db": 1}})
    jobs = {"load": {"command": cluster.witness.command("gate"), "uses": "db"}}
    first = cluster.submit(jobs, overlap="queue")
    cluster.await_state(first, "load", "running")
    cluster.submit(jobs, overlap="queue")
    cluster.agents["agent1"].kill()
    eventually(lambda: {"runs_held", "resource_held"} <= set(kinds(cluster)))
    cluster.jobnet("drain", "agent1")
    assert cluster.jobnet("mark", first, "load", "failed", "--note", "It is gone.").returncode == 0
    eventually(lambda: not kinds(cluster))
