"""An exception that one run causes names that run."""

import pytest

from jobnet.model.messages import Order
from jobnet_manager.engine import RunFault
from tests.manager.engine.bench import plan_of


def test_a_plan_whose_after_is_out_of_range_is_its_runs_fault(bench):
    plan = plan_of("{a: , b: {after: a}}")
    plan.root.steps[1].after = (7,)
    with pytest.raises(RunFault, match="IndexError") as fault:
        bench.add(plan)
    assert fault.value.run_id == "r1"


@pytest.mark.parametrize("call", ["observe", "carry_out", "advance"])
def test_counts_that_do_not_add_up_are_their_runs_fault(bench, call):
    bench.submit("{a: }")
    run = bench.submit("{a: , wait: {wait_for: {jobnet: other}}}")
    bench.engine.runs[run.id].root.record.counts.clear()
    bench.meet_waits()
    calls = {
        "observe": lambda: bench.report(run.exit("a")),
        "carry_out": lambda: bench.carry_out(Order(run.id, "kill", ("wait",))),
        "advance": bench.commit,
    }
    with pytest.raises(RunFault, match="KeyError") as fault:
        calls[call]()
    assert fault.value.run_id == "r2"
