import json
from functools import partial

from jobnet.client import Client
from jobnet.client.operations.rights import RIGHTS
from jobnet.client.schedules import Schedules
from jobnet.model.access import Caller, Role
from tests.support.archives import Archive
from tests.support.harm import await_time
from tests.support.logins import ADMIN_PASSWORD
from tests.support.waiting import eventually

VALUE = "hunter2-from-set"


def test_every_operation_that_changes_something_has_its_entry_and_one_row_in_the_archive(make_cluster, hook):
    cluster = make_cluster(password=ADMIN_PASSWORD)
    cluster.archives = True
    cluster.start(config={"channels": {"ops": hook.url}})
    ann = cluster.client.acting_as(Caller("ann", verified=True))
    schedules, expected, tried = Schedules(ann), [], set()
    jobs = {"first": {"command": cluster.witness.command("gate")}, "second": {"command": "true", "after": "first"}}
    file = cluster.write({"name": "night", "vars": {"PASSWORD": ""}, "jobs": jobs})

    def do(operation, action, change, entries=1):
        await_time(cluster, 0.001)  # A start and a change in the same millisecond have no order.
        result = change()
        expected.extend([action] * entries)
        tried.add(operation)
        found = ann.audit()[::-1]
        assert [(own.by, own.action, own.outcome) for own in found] == [("ann", one, "done") for one in expected]
        return result

    run = do("submissions.submit", "submit", partial(ann.submit, file, variables={"PASSWORD": VALUE}))
    do("orders.hold", "hold", partial(ann.hold, "night", "second"))
    do("orders.release", "release", partial(ann.release, run, "second"))
    do("orders.priority", "priority --to 5", partial(ann.priority, run, "second", to=5))
    do("orders.skip", "skip", partial(ann.skip, run, "second", note="Not today"))
    cluster.await_state(run, "first", "running")
    do("orders.kill", "kill", partial(ann.kill, run))
    cluster.wait(run)
    do("orders.mark", "mark failed", partial(ann.mark, run, "first", "failed", "Half done"))
    do("orders.rerun", "rerun", partial(ann.rerun, run, variables={"PASSWORD": VALUE + "-too"}))
    do("deploys.deploy", "deploy", partial(schedules.add, file, variables={"PASSWORD": VALUE}))
    do("orders.hold", "hold", partial(ann.hold, "night@2020-01-02"))
    do("dates.run", "submit", partial(schedules.run, "night", date="2020-01-01"))
    do("dates.backfill", "submit", partial(schedules.backfill, "night", "2020-01-02", "2020-01-03"), entries=2)
    do("orders.kill_all", "kill", partial(ann.kill_all, "night"), entries=4)
    do("schedules.pause", "schedule pause", partial(schedules.pause, "night"))
    do("schedules.resume", "schedule resume", partial(schedules.resume, "night"))
    do("schedules.remove", "schedule remove", partial(schedules.remove, "night"))
    do("hosts.limit", "limit", partial(ann.limit, "agent1", max_running=3))
    do("hosts.set_drained", "drain", partial(ann.drain, "agent1"))
    login = do("hosts.issue_login", "credentials", partial(ann.operations.hosts.issue_login, "old"))
    do("hosts.retire", "retire", partial(ann.retire, "old"))
    do("cluster.pause", "pause", ann.pause)
    do("cluster.resume", "resume", ann.resume)
    do("cluster.send_test_notice", "notify test", partial(ann.operations.cluster.send_test_notice, "ops"))
    token = do("tokens.add", "token add", partial(ann.operations.tokens.add, "bob", Role.VIEWER))
    do("tokens.remove", "token remove", partial(ann.operations.tokens.remove, "bob"))
    runs = [cluster.wait(own.id).id for own in ann.runs()]
    do("purges.purge", "purge", partial(ann.purge, [run]))
    assert tried == {operation for operation, right in RIGHTS.items() if right.changes}

    entries = ann.audit()
    assert {entry.run for entry in entries if entry.action == "kill"} == set(runs)
    archive = Archive(f"sqlite:///{cluster.folder}/jobnet-manager/archive.sqlite")
    eventually(lambda: archive.counts()[0] == len(runs) and archive.sql("SELECT 1 FROM actions WHERE action = 'purge'"))
    rows = archive.sql('SELECT id, "by", action, verified FROM actions')
    assert sorted(rows) == sorted((entry.id, "ann", entry.action, True) for entry in entries)
    eventually(lambda: archive.sql("SELECT DISTINCT outcome FROM actions") == [("done",)])
    for secret in (VALUE, token, login.url.partition("@")[0].rpartition(":")[2], ADMIN_PASSWORD):
        assert secret not in f"{entries}{archive.contents()}"


def test_the_command_lists_changes_and_refusals_and_marks_a_chosen_name(cluster):
    with Client(cluster.url, by="eve\x1b[2J") as eve:
        eve.pause()
    assert cluster.jobnet("drain", "nowhere").returncode == 2

    table = cluster.jobnet("audit", "--since", "7d").stdout.splitlines()
    [entry] = json.loads(cluster.jobnet("audit", "--by", r"eve\x1b[2J", "--json").stdout)

    assert table[0].split() == ["AT", "BY", "ACTION", "TARGET", "DETAIL"] and len(table) == 3
    assert "Refused. No agent has ever served a host named nowhere." in table[1]
    assert r"eve\x1b[2J (unverified)" in table[2]
    assert (entry["by"], entry["action"], entry["target"]) == (r"eve\x1b[2J (unverified)", "pause", "cluster")
    assert entry["at"] and entry["detail"].startswith("The cluster is paused.") and not entry["verified"]


def test_orders_that_found_no_manager_get_their_outcomes_from_the_next(cluster):
    run = cluster.submit({"job": {"command": "true"}})
    cluster.client.mark(run, "job", "failed", "Too early")
    cluster.client.kill(run)
    assert [own.outcome for own in cluster.client.audit()] == ["unknown", "unknown", "done"]

    cluster.start()
    eventually(lambda: "unknown" not in {own.outcome for own in cluster.client.audit()})
    entries = {own.action: own for own in cluster.client.audit()}
    assert (len(entries), entries["kill"].outcome, entries["mark failed"].outcome) == (3, "done", "refused")
    assert entries["mark failed"].detail.endswith("earlier, with no manager up. Too early")
