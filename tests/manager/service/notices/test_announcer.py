from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.model.records import RunRecord, UnitRecord
from jobnet.model.states import State
from jobnet_manager.engine import Decisions, NoticeCause
from jobnet_manager.engine.decisions import RunChange
from jobnet_manager.service.notices.announcer import Announcer
from tests.manager.service.bench import DAILY
from tests.support.rules import jobnet

PLAN = jobnet(DAILY).plan
JOB = UnitRecord(State.FAILED, message="Exited with code 3.", host="db1")


def announce(bench, second, failed=(), run="one", ends=False):
    """Each call is a new leader's, so whatever is remembered has been stored. Returns the new notices."""
    record = RunRecord(run, "nightly", "2027-03-31", state=State.FAILED if ends else State.RUNNING)
    decisions = Decisions(notice_causes=[NoticeCause("failed", record, PLAN, path, JOB) for path in failed])
    decisions.changed = [RunChange(record, {}, False, not ends)]
    before = len(bench.notices)
    Announcer(bench.context.notifier, bench.broker).announce(decisions, commit := Commit(), 10**6 + second * 1000)
    bench.leader.commit(commit)
    return [notice for _, notice in bench.notices[before:]]


def test_failures_within_a_minute_of_a_notice_share_the_next(bench):
    assert [notice.title for notice in announce(bench, 0, ["minor"])] == ["jobnet: nightly: minor failed"]
    assert announce(bench, 10, ["payroll"]) == announce(bench, 59, ["tax"]) == []
    [shared] = announce(bench, 60)
    assert shared.title == "jobnet: nightly: 2 jobs failed"
    assert shared.body.splitlines() == [
        "Run: one",
        "- payroll failed on db1: Exited with code 3.",
        "- tax failed on db1: Exited with code 3.",
        "Next: jobnet why one",
    ]
    assert announce(bench, 61, ["late"]) == []
    assert [notice.title for notice in announce(bench, 120)] == ["jobnet: nightly: late failed"]
    assert announce(bench, 180) == [] and not bench.redis.exists(Key.NOTICE_DIGESTS)


def test_one_runs_failure_does_not_delay_anothers(bench):
    assert len(announce(bench, 0, ["a"]) + announce(bench, 1, ["a"], run="other")) == 2


def test_the_end_of_a_run_sends_what_was_gathered(bench):
    announce(bench, 0, ["minor"])
    announce(bench, 1, ["payroll"])
    assert [notice.title for notice in announce(bench, 2, ends=True)] == ["jobnet: nightly: payroll failed"]
    assert not bench.redis.exists(Key.NOTICE_DIGESTS)


def test_a_clock_that_goes_back_holds_no_failure_up(bench):
    announce(bench, 0, ["minor"])
    announce(bench, 1, ["payroll"])
    assert len(announce(bench, -900)) == 1


def test_100_000_failures_are_all_counted_in_one_short_notice(bench):
    announce(bench, 0, ["first"])
    for start in range(0, 100_000, 5000):
        assert announce(bench, 1, [f"load[{number}]" for number in range(start, start + 5000)]) == []
    assert bench.redis.hstrlen(Key.NOTICE_DIGESTS, "one") < 3000
    [notice] = announce(bench, 60)
    assert notice.title == "jobnet: nightly: 100,000 jobs failed" and len(notice.body) < 1800
    assert f"- and {100_000 - notice.body.count('load['):,} more" in notice.body
