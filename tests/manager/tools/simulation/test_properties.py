from random import Random

from hypothesis import given, settings
from hypothesis.strategies import integers

from jobnet.model.states import NO_WAITING_PLACE
from jobnet_manager.tools.simulation.playback import Playback
from jobnet_manager.tools.simulation.prediction import predict
from tests.support.batches import random_batch

scenarios = integers(0, 10**6).map(lambda seed: random_batch(Random(seed), groups=seed % 2).scenario())


def refusals(scenario):
    """From the jobs' own records, retried attempts included."""
    playback = Playback(scenario)
    return [
        attempt for job in playback.jobs() for attempt in playback.attempts(job) if attempt.reason in NO_WAITING_PLACE
    ]


@given(scenarios)
@settings(max_examples=200)
def test_max_waiting_needed_is_enough_and_one_less_is_not(scenario):
    limits = predict(scenario).limits
    for placement, use in limits.items():
        scenario = scenario.with_limit(placement, max_waiting=use.max_waiting_needed)
    assert not refusals(scenario)
    for placement, use in limits.items():
        if use.max_waiting_needed:
            assert refusals(scenario.with_limit(placement, max_waiting=use.max_waiting_needed - 1))


@given(scenarios)
def test_no_limit_is_passed_and_each_refusal_is_counted_once(scenario):
    limits = predict(scenario).limits.values()
    assert all(use.peak_running <= use.max_running and use.peak_waiting <= use.max_waiting for use in limits)
    assert sum(use.refused for use in limits) == len(refusals(scenario))


@given(scenarios)
@settings(max_examples=200)
def test_the_critical_path_accounts_for_all_the_time_and_names_each_wait(scenario):
    prediction = predict(scenario)
    links, makespan = prediction.critical_path, prediction.playback.makespan
    total = sum(link.running + link.waits.total() for link in links)
    assert makespan - total in [submission.at for submission in scenario.submissions]
    assert all(cause for link in links for cause in link.waits)
