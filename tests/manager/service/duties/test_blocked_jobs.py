from datetime import date

from jobnet.broker.keys import FORMAT_VERSION, HostKey
from jobnet.model.host_groups import GroupReading, Member
from jobnet.model.runs import new_run
from jobnet_manager.engine import Engine
from jobnet_manager.service.duties.blocked_jobs import tell_of_blocked_jobs
from tests.manager.service.bench import DAILY
from tests.support.rules import jobnet

MINUTE = 60_000


def test_jobs_that_have_waited_an_hour_for_a_drained_host_share_one_notice(bench):
    def send(minute):
        bench.engine.set_time(minute * MINUTE)
        record = new_run(plan := jobnet(DAILY, "overlap: allow").plan, date(2027, 3, 31), "someone")
        record.local_host = "db1"
        bench.engine.open(record, plan)
        bench.engine.advance()

    def look(minute, drained=1):
        bench.redis.hset(HostKey.AGENT.of("db1"), mapping={"heard": 1, "format": FORMAT_VERSION, "drained": drained})
        bench.leader.commit(tell_of_blocked_jobs(bench.context, minute * MINUTE))
        return [notice.title for _, notice in bench.notices]

    send(1)
    assert look(100, drained=0) == look(101) == []  # Until now it only waited its turn.
    send(130)
    assert look(160) == []
    assert look(161) == look(300) == ["jobnet: 2 jobs blocked on db1"]
    send(301)
    assert look(360)[1:] == []
    assert look(361)[1:] == ["jobnet: 1 job blocked on db1"]


def test_so_do_jobs_that_wait_for_a_group_whose_members_are_drained(bench):
    bench.context.engine = engine = Engine({}, host_groups={"app": ["a", "b"]}, host_timeout_ms=MINUTE)
    engine.set_time(MINUTE)
    record = new_run(plan := jobnet(DAILY).plan, date(2027, 3, 31), "someone")
    record.local_host = "app"
    engine.open(record, plan)
    engine.tell_of_group("app", GroupReading({"a": Member("drained"), "b": Member("offline")}))
    engine.advance()

    for minute in (1, 61, 200):
        bench.leader.commit(tell_of_blocked_jobs(bench.context, minute * MINUTE))

    assert [notice.title for _, notice in bench.notices] == ["jobnet: 1 job blocked on app"]
