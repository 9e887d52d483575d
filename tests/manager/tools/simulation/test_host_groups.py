"""What `jobnet simulate` predicts for host groups and priorities."""

CLUSTER = "{hosts: {a: {max_running: 1}, b: {max_running: 2, classes: {off: {max_running: 0}}}}, groups: {app: [a, b]}}"


def test_a_group_fills_its_members_with_the_highest_priority_first(simulate):
    night = """
        exec_agent: app
        jobs:
          bulk: {for_each: 1..4, command: x, estimate: 10m}
          urgent: {priority: 1, command: x, estimate: 5m}
    """
    done = simulate("night.yaml", "--json", night=night, cluster=CLUSTER)

    assert list(done.times().values()) == [(0, 10), (0, 10), (5, 15), (10, 20), (0, 5)]
    assert "a slot in the group app" in simulate("night.yaml", cluster=CLUSTER).out


def test_a_job_that_comes_later_with_a_higher_priority_passes_those_that_wait_on_a_host(simulate):
    night = """
        exec_agent: a
        jobs:
          bulk: {for_each: 1..2, command: x, estimate: 10m}
          signal: {exec_agent: b, command: x, estimate: 1m}
          urgent: {after: signal, priority: 1, command: x, estimate: 5m}
    """
    times = simulate("night.yaml", "--json", night=night, cluster=CLUSTER).times()

    assert (times["urgent"], times["bulk[2]"]) == ((10, 15), (15, 25))


def test_jobs_that_no_member_can_run_are_named(simulate):
    night = "jobs: {typo: {exec_agent: app!of, command: x}, paused: {exec_agent: app!off, command: x}}"

    out = " ".join(simulate("night.yaml", night=night, cluster=CLUSTER).out.split())

    assert 'fail to start: typo. No member of the group app defines class "of".' in out
    assert "wait for ever: paused. Each member of app that could run them has a max_running of 0." in out
