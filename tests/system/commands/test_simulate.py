import json

import pytest

from jobnet_manager.tools.simulation.playback import Playback
from tests.support import batches


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_job_ends_as_predicted_on_real_agents(cluster, seed):
    batch = batches.well_spaced_batch(seed, timers=False)
    played = Playback(batch.scenario())
    statuses, makespan = batches.run_in_step(batches.start_for(cluster, batch), batch)
    assert batches.real_outcomes(statuses) == batches.predicted_outcomes(played)
    assert makespan == played.makespan


def test_times_and_outputs_come_from_an_earlier_run(cluster):
    jobs = {
        "pick": {"command": 'sleep 0.2; echo WHERE=a >> "$JOBNET_OUTPUT"', "outputs": "WHERE", "estimate": "1h"},
        "work": {"after": "pick", "exec_agent": "${WHERE}", "command": "true"},
        "broken": {"after": "work", "command": "false", "estimate": "5m"},
        "cut": {"command": "false"},
        "unreached": {"after": "broken", "command": "true"},
    }
    file, hosts = cluster.write({"jobs": jobs}), cluster.write({"hosts": {"a": {}}})
    real = cluster.wait(run := cluster.start({"a": {}}).client.submit(file))
    done = cluster.jobnet("simulate", file, "--cluster", hosts, "--from-run", run, "--default-estimate", "7m", "--json")
    answer = json.loads(done.stdout)
    took = {job["path"]: job["end_s"] - job["start_s"] for job in answer["runs"][0]["jobs"]}
    measured = {job.path: (job.ended_at - job.started_at).total_seconds() for job in real.jobs if job.started_at}
    assert took == pytest.approx(measured | {"broken": 300, "unreached": 420})
    assert answer["runs"][0]["state"] == "succeeded"
    assert any("did not end well" in text and text.endswith("cut.") for text in answer["assumptions"])

    other = cluster.write({"jobs": {"else": {"command": "true", "estimate": "1m"}}})
    refused = cluster.jobnet("simulate", other, "--cluster", hosts, "--from-run", run)
    assert refused.returncode == 2 and "started none of these jobs" in refused.stderr
