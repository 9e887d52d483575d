"""A run with very many links keeps no leader from renewing its lease."""

from jobnet.broker.keys import Key


def test_three_wide_stages_with_outputs_end_with_no_change_of_leader(cluster):
    leader, standby = cluster.start().manager, cluster.start_manager()
    token = cluster.redis.client.hget(Key.LEADER, "token")
    first, second, third = ([f"{stage}{n}" for n in range(400)] for stage in "ABC")
    jobs = {name: {"command": f'echo {name}=1 > "$JOBNET_OUTPUT"', "outputs": [name]} for name in first}
    for stage, before in (second, first), (third, second):
        jobs |= {name: {"command": 'test "$A0$A399" = 11', "after": before} for name in stage}

    assert cluster.wait(cluster.submit(jobs)).counts == {"succeeded": 1200}

    assert cluster.redis.client.hget(Key.LEADER, "token") == token
    assert "Standing by" not in leader.log and "Leading" not in standby.log
