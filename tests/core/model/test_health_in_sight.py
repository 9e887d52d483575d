from jobnet.model.access import Caller, Role
from jobnet.model.breaks import Restore
from jobnet.model.diagnosis import Facts, Hold, HostFacts, ServerFacts, diagnose
from jobnet.model.notices import ChannelFailure
from jobnet.model.pauses import Pauses
from jobnet.model.records import RunRecord


def test_a_limited_caller_is_told_of_its_own_problems_and_of_what_stops_everyone():
    own, other = (RunRecord(name, name, "2027-01-04", project=name, set_aside="Bad.") for name in ("sales", "zebra"))
    facts = Facts(
        now=0,
        manager="m",
        standbys=[],
        used_bytes=0,
        limit_bytes=0,
        samples=[],
        history_ms=0,
        server=ServerFacts(),
        hosts={"db1": HostFacts(True, None, False, "zebra/job filled the disk.", "zebra/job will not die.")},
        pauses=Pauses(0, restore=Restore(1, 0, "m", 0, attempts=1, examples=["zebra"])),
        set_aside=[own, other],
        holds=[Hold(other, [other], False)],
        channels=["zebra"],
        failing_channels={"zebra": ChannelFailure(at=0, why="It is down")},
        oldest_notice_at=None,
        manager_problems={
            "schedule:sales": "It cannot fire.",
            "schedule:zebra": "Nor this.",
            "packing": "zebra fails.",
        },
    )
    assert sum("zebra" in str(problem) for problem in diagnose(facts).problems) == 8

    health = diagnose(facts.as_seen_by(Caller("ann", Role.VIEWER, ("sales",)), ["sales"]))

    ids = [problem.id for problem in health.problems]
    assert ids == ["paused:restore", "schedule:sales", "run_set_aside:sales", "host_trouble:db1"]
    assert "zebra" not in str(health)
