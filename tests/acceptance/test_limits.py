"""Class and host limits, on real agents, as the jobs themselves witness them."""

TEN_AND_FIVE = {"classes": {"class1": {"max_running": 10, "max_waiting": 5}}}


def test_ten_run_five_wait_and_the_sixteenth_fails_to_start(cluster):
    cluster.start({"agent1": TEN_AND_FIVE})
    run = cluster.submit_gated(16, "agent1!class1")

    cluster.await_counts(run, running=10, waiting=5, failed_to_start=1)
    cluster.witness.await_starts(10)
    assert sorted(cluster.witness.started) == sorted(f"job[{n}]" for n in range(1, 11))
    assert cluster.client.status(run).job("job[11]").reason == "class_running_full"

    cluster.witness.open()
    status = cluster.wait(run)
    assert status.counts == {"succeeded": 15, "failed_to_start": 1}
    assert status.job("job[16]").reason == "class_waiting_full"
    assert "job[16]" not in cluster.witness.started
    assert cluster.witness.peak() == 10
