"""Laying an older prediction over fresh facts."""

import datetime

from jobnet.model.states import State
from jobnet_manager.tools.planning import DatePlan, PlannedRun, Prediction, with_prediction

DATE = datetime.date(2027, 3, 31)


def at(hour):
    return datetime.datetime.combine(DATE, datetime.time(hour), datetime.UTC)


def plan(hour, *runs):
    return DatePlan(
        date=DATE, chosen_as="asked", timezone="UTC", made_at=at(hour), ends_at=None, runs=[*runs], notes=[]
    )


def tick(hour, name="close", **more):
    return PlannedRun(name=name, state="planned", due_at=at(hour), **more)


def run(state, hour, **more):
    return PlannedRun(name="close", id=f"run{hour}", state=state, due_at=at(hour), starts_at=at(hour), **more)


AT_NOON = Prediction(plan(12, tick(14)), plan(12, *(tick(h, starts_at=at(h), ends_at=at(h + 2)) for h in (14, 18))))


def test_a_tick_that_has_fired_keeps_its_predicted_end_until_that_has_passed():
    for now, end in ((15, 16), (17, 17)):
        merged, is_covered = with_prediction(plan(now, run("running", 14), tick(18)), AT_NOON)
        found = [(own.id, own.state, own.ends_at) for own in merged.runs]
        assert found == [("run14", "running", at(end)), (None, "planned", at(20))]
        assert is_covered and merged.ends_at == at(20)


def test_what_has_ended_is_as_it_ended():
    failed = run("failed", 14, ends_at=at(15), outcome=State.FAILED)
    assert with_prediction(plan(15, failed), AT_NOON)[0].runs == [failed]


def test_nothing_is_predicted_for_a_new_name_a_rerun_or_one_that_was_held_or_released_since():
    held = tick(14, held=True, held_paths=[""])
    stuck = Prediction(plan(12, held), plan(12, tick(14, held=True, held_paths=[""], stuck=True)))
    failed = plan(15, run("failed", 14, ends_at=at(15)))
    for fact, prediction in (
        (tick(14, "new"), AT_NOON),
        (held, AT_NOON),
        (tick(14), stuck),
        (run("running", 14), Prediction(failed, failed)),
    ):
        merged, is_covered = with_prediction(plan(16, fact), prediction)
        assert (merged.runs, is_covered) == ([fact], False)
