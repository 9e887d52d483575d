"""A short night of chaos in each mode. `make soak` runs long ones."""

import pytest

from tests.system.faults.chaos.night import run_night
from tests.system.faults.chaos.troubles import CAN_MOUNT

TROUBLES = {"escaping_jobs", "output_flood", "raising_run", "stuck_keeper", "pause"}
FAULTS = {"gentle": {"kill redis"}, "harsh": {"kill redis", "kill_keeper", "restore"}, "sentinel": {"cut_off_primary"}}
WORK = (
    "of them retries or reruns",
    "of them on a host group",
    "of them for an item of a list",
    "files delivered to the schedule",
)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("mode", "seed", "faults"), [("gentle", 1, 20), ("harsh", 3, 20), ("sentinel", 143, 10)])
def test_every_promise_holds_through_a_night_of_chaos(folder, mode, seed, faults):
    outcome = run_night(folder, seed, mode, faults, jobs=300)

    assert outcome.violations == []
    assert all(outcome.figures[name] for name in WORK)
    assert outcome.faults.keys() >= {"kill agent", "kill manager", *FAULTS[mode]}
    assert bool(outcome.figures["failovers"]) == (mode == "sentinel")
    assert outcome.troubles.keys() >= TROUBLES
    assert ("hanging_paths" in outcome.troubles) == CAN_MOUNT
    assert ("damaged_journal" in outcome.troubles) == (mode != "harsh")
    assert ("full_broker" in outcome.troubles) == (mode != "sentinel")
