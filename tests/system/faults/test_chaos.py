"""A short night of chaos in each mode. `make soak` runs long ones."""

import pytest

from tests.system.faults.chaos.night import run_night
from tests.system.faults.chaos.troubles import CAN_MOUNT

TROUBLES = {"escaping_jobs", "output_flood", "raising_run", "stuck_keeper", "full_broker", "pause"}


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("harsh", "seed"), [(False, 1), (True, 1)], ids=["gentle", "harsh"])
def test_every_promise_holds_through_a_night_of_chaos(folder, harsh, seed):
    outcome = run_night(folder, seed, harsh, faults=30, jobs=1000)

    assert outcome.violations == []
    assert outcome.figures["of them retries or reruns"]
    assert {"kill agent", "kill manager", "kill redis"} <= outcome.faults.keys()
    assert ({"kill_keeper", "restore"} <= outcome.faults.keys()) == harsh
    assert outcome.troubles.keys() >= TROUBLES
    assert ("hanging_paths" in outcome.troubles) == CAN_MOUNT
    assert ("damaged_journal" in outcome.troubles) != harsh
