"""Deploys through the Python client, on a real broker."""

import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from jobnet.broker.keys import PREFIX, Key, schedule_key, source_key, versions_key
from jobnet.broker.stores.audit import KEPT
from jobnet.client import Client
from jobnet.client.schedules import Schedules
from jobnet.errors import BrokerAway, InputError, NotFound
from jobnet.model.deploys import VERSIONS_KEPT
from tests.support.proxy import Proxy

JOB = "jobs: {job: {command: 'true'}}\n"
DAILY = "schedule: {cron: 0 6 * * *, timezone: UTC}\n"
STAGED = "vars: {STAGE: dev}\n" + JOB


def waits_for(name, more=""):
    return f"jobs: {{wait: {{wait_for: {{jobnet: {name}{more}}}}}}}\n"


@pytest.fixture
def schedules(cluster):
    return Schedules(cluster.client)


@pytest.fixture
def write(folder):
    """Writes a project's folder: `write("sales", a=TEXT)` makes sales/a.yaml."""

    def write(project, **files):
        (own := folder / project).mkdir(exist_ok=True)
        for name, text in files.items():
            (own / f"{name}.yaml").write_text(text)
        return own

    return write


@pytest.fixture
def proxy(cluster):
    with closing(Proxy(cluster.redis, cluster.folder / "proxy.sock")) as proxy:
        yield proxy


@pytest.fixture
def start_deploy(proxy):
    """Starts a deploy through the proxy, and gives its future."""
    with ThreadPoolExecutor() as pool, closing(Client(proxy.url)) as client:
        yield lambda *given, **more: pool.submit(Schedules(client).deploy, *given, **more)
        proxy.close()


def versions(schedules):
    return {own.name: own.version for own in schedules.all()}


def lasting(cluster):
    """Every key that never expires, with its content, less the audit trail, which also tells of what was refused."""
    redis = cluster.redis.client
    return {key: redis.dump(key) for key in redis.scan_iter() if redis.ttl(key) == -1 and key.decode() not in KEPT}


def test_each_change_makes_a_version_that_keeps_its_source(schedules, write):
    sales = write("sales", a=DAILY + JOB, b=STAGED)
    assert schedules.deploy(sales).created == ["a", "b"]
    report = schedules.deploy(write("sales", a=DAILY + JOB.replace("true", "false"), c=JOB))

    assert (report.created, report.changed, report.unchanged, report.removed) == (["c"], ["a"], ["b"], [])
    assert {"-jobs: {job: {command: 'true'}}", "+jobs: {job: {command: 'false'}}"} < set(report.diffs["a"])
    assert versions(schedules) == {"a": 2, "b": 1, "c": 1}
    first = schedules.show("a", version=1)
    assert (first.project, first.source, [own.version for own in first.versions]) == ("sales", DAILY + JOB, [2, 1])
    assert schedules.get("b").on_demand


def test_a_deploy_that_changes_nothing_or_is_a_dry_run_writes_nothing(cluster, schedules, write):
    schedules.deploy(sales := write("sales", a=DAILY + JOB))
    before = lasting(cluster)
    assert schedules.deploy(sales).unchanged == ["a"]
    assert schedules.deploy(write("sales", a=JOB, b=JOB), dry_run=True).versions == {"a": 2, "b": 1}
    assert lasting(cluster) == before


def test_a_new_version_keeps_the_pause_and_the_ticks_that_its_rule_is_owed(cluster, schedules, write):
    schedules.deploy(write("sales", a=DAILY + JOB))
    schedules.pause("a")
    redis, key = cluster.redis.client, schedule_key("a")
    redis.hset(key, mapping={"rule_since": 1000, "created_at": 1000})

    schedules.deploy(write("sales", a=DAILY + STAGED))
    assert redis.hmget(key, "rule_since", "created_at") == [b"1000", b"1000"]
    schedules.deploy(write("sales", a=STAGED))
    assert int(redis.hget(key, "rule_since")) > 1000
    assert schedules.get("a").paused


def test_a_tick_whose_place_a_run_took_is_not_among_the_next_runs(schedules, write):
    schedules.deploy(write("sales", a=DAILY.replace("* * *", "1 1 *") + JOB))
    first, *later = schedules.get("a", upcoming=3).next_runs
    schedules.run("a", date=first.date, instead=True)
    assert schedules.get("a", upcoming=2).next_runs == later


def test_the_diff_shows_included_files_calendars_lists_and_variables(schedules, write):
    main = """\
vars: {STAGE: dev}
schedule: {business_day: 1, at: "06:00", timezone: UTC, calendar: _days.yaml}
jobs: {step: {include: _step.yaml}, each: {for_each: {file: items.txt}, command: "true"}}
"""
    sales = write("sales", a=main, _step="command: echo old\n", _days="closed: [sat]\n")
    items = [f"item{number}" for number in range(20_000)]
    (sales / "items.txt").write_text("\n".join(items))
    schedules.deploy(sales, variables={"STAGE": "test"})
    write("sales", _step="command: echo new\n", _days="closed: [sun]\n")
    (sales / "items.txt").write_text("\n".join([*items[:9000], "extra", *items[9000:]]))

    lines = schedules.deploy(sales, variables={"STAGE": "prod"}).diffs["a"]

    added = {line for line in lines if line.startswith("+") and not line.startswith("+++")}
    assert added == {"+command: echo new", "+closed: [sun]", "+extra", "+STAGE=prod"}
    assert lines[lines.index("+++ items.txt") + 1] == "@@ -8999,4 +8999,5 @@"


def test_a_name_belongs_to_one_project(cluster, schedules, write):
    schedules.deploy(write("sales", cleanup=JOB))
    finance = write("finance", cleanup=STAGED, close=JOB)
    with pytest.raises(InputError, match='"cleanup" belongs to the project "sales"'):
        schedules.deploy(finance)
    assert versions(schedules) == {"cleanup": 1}
    assert schedules.add(finance / "cleanup.yaml", project="sales").version == 2

    runs = [cluster.client.submit(finance / file) for file in ("cleanup.yaml", "close.yaml")]
    assert [cluster.client.operations.records.run(run).project for run in runs] == ["sales", "default"]


def test_a_folder_above_several_projects_is_refused(folder, schedules, write):
    schedules.deploy(write("sales", a=JOB))
    schedules.deploy(write("sales/finance", b=JOB))
    with pytest.raises(InputError, match=r'a and b belong to the projects "finance" and "sales"\. Deploy each'):
        schedules.deploy(folder / "sales", project="all")


def test_a_stored_value_is_dropped_only_when_unset(schedules, write):
    sales = write("sales", a=STAGED, b=JOB)
    schedules.deploy(sales, variables={"STAGE": "prod"})
    with pytest.raises(InputError, match=r'"a" is stored with STAGE="prod".*--unset STAGE'):
        schedules.deploy(sales)
    with pytest.raises(InputError, match="both given a value and named by --unset"):
        schedules.deploy(sales, variables={"STAGE": "prod"}, unset="STAGE")
    assert schedules.show("a").vars == {"STAGE": "prod"}
    assert schedules.deploy(sales, unset="STAGE").changed == ["a"]
    assert schedules.show("a").vars == {"STAGE": "dev"}


def test_a_schedule_from_before_projects_keeps_its_values_and_goes_to_whoever_deploys_it(cluster, schedules, write):
    schedules.deploy(write("old", a=DAILY + STAGED), variables={"STAGE": "prod"})
    cluster.redis.client.hdel(schedule_key("a"), "project", "version")
    cluster.redis.client.delete(versions_key("a"), source_key("a", 1), Key.LAST_DEPLOY)
    old = schedules.show("a")
    assert (old.project, old.version, old.source, old.vars) == (None, 0, None, {"STAGE": "prod"})
    assert schedules.deploy(write("other", b=JOB), project="other", prune=True).removed == []

    with pytest.raises(InputError, match='STAGE="prod", perhaps from --set'):
        schedules.deploy(sales := write("sales", a=DAILY + STAGED))
    assert schedules.deploy(sales, variables={"STAGE": "prod"}).versions == {"a": 1}
    assert schedules.get("a").project == "sales"


def test_pruning_needs_a_project_and_a_sound_folder_and_spares_other_projects(schedules, write):
    schedules.deploy(write("finance", close=waits_for("b")))
    schedules.deploy(sales := write("sales", a=JOB, b=JOB))
    (sales / "b.yaml").unlink()
    assert schedules.deploy(sales).removed == []
    with pytest.raises(InputError, match="needs --project"):
        schedules.deploy(sales, prune=True)
    with pytest.raises(InputError, match="There is no jobnet in"):
        schedules.deploy(write("empty"), project="sales", prune=True)

    report = schedules.deploy(sales, project="sales", prune=True)

    assert (report.removed, list(versions(schedules))) == (["b"], ["a", "close"])
    assert '"b" is removed by this deploy, but is awaited by close.' in report.warnings


def test_a_bad_file_anywhere_changes_nothing(cluster, schedules, write):
    schedules.deploy(sales := write("sales", a=JOB, b=JOB))
    before = lasting(cluster)
    (sales / "b.yaml").unlink()
    write("sales", a=STAGED, z="jobs: {step: {include: _step.yaml}}", _step="timeout: 1s\ncomand: x\n")
    with pytest.raises(InputError, match=r"_step\.yaml:2: "):
        schedules.deploy(sales, project="sales", prune=True)
    assert lasting(cluster) == before


def test_old_versions_go_and_a_removed_name_keeps_only_its_last_for_a_time(cluster, schedules, write):
    for number in range(1, VERSIONS_KEPT + 3):
        schedules.deploy(sales := write("sales", a=f"# {number}\n{JOB}"))
    assert len(cluster.redis.client.keys(source_key("a", "*"))) == VERSIONS_KEPT
    with pytest.raises(NotFound, match="Versions 3 to 52 are kept"):
        schedules.show("a", version=2)

    schedules.remove("a")
    assert schedules.show("a").removed
    assert not [key for key in lasting(cluster) if b":source:" in key or b":versions:" in key]
    assert schedules.deploy(sales).versions == {"a": 53}
    assert {key.decode() for key in lasting(cluster)} > {versions_key("a"), source_key("a", 52), source_key("a", 53)}


def test_deploying_again_mends_a_damaged_plan(cluster, schedules, write):
    schedules.deploy(sales := write("sales", a=JOB))
    cluster.redis.client.hset(schedule_key("a"), "plan", zlib.compress(b"{}"))
    assert schedules.deploy(sales).changed == ["a"]
    assert cluster.client.summary(schedules.run("a")).job_count == 1


def test_unknown_hosts_classes_and_awaited_jobnets_are_warned_of(cluster, schedules, write):
    cluster.start()
    jobs = "jobs: {a: {exec_agent: db9, command: x}, b: {exec_agent: agent1!rare, command: x}}"
    said = "\n".join(schedules.deploy(write("sales", nightly=jobs, report=waits_for("nigthly"))).warnings)
    assert all(words in said for words in ("served db9", 'no class "rare"', 'Did you mean "nightly"?')), said


def test_a_circle_through_stored_schedules_is_refused(schedules, write):
    schedules.deploy(write("finance", b=waits_for("c"), c=waits_for("a")))
    with pytest.raises(InputError, match=r"in a circle.*Already stored, and not in this deploy: b and c"):
        schedules.deploy(write("sales", a=waits_for("b")))
    assert schedules.deploy(write("sales", a=waits_for("b", ", date: -1"))).created == ["a"]


@pytest.mark.parametrize("script", ["stage", "deploy"])
@pytest.mark.parametrize("half", ["request", "reply"])
def test_an_interrupted_deploy_leaves_all_or_none(cluster, schedules, write, proxy, start_deploy, script, half):
    schedules.deploy(sales := write("sales", a=JOB, b=JOB))
    (sales / "b.yaml").unlink()
    before, trap = lasting(cluster), getattr(proxy, f"hold_{half}")(script)
    deploying = start_deploy(write("sales", a=STAGED, c=JOB), project="sales", prune=True)
    trap.wait()
    proxy.cut()
    with pytest.raises(BrokerAway, match="Nothing was deployed" if script == "stage" else "or none of it"):
        deploying.result()

    if (script, half) == ("deploy", "reply"):
        assert versions(schedules) == {"a": 2, "c": 1}
    else:
        assert lasting(cluster) == before
    assert not [key for key in lasting(cluster) if b"staged" in key]


def test_a_deploy_whose_reply_is_lost_is_stored_once(schedules, write, proxy, start_deploy):
    proxy.hold_reply("deploy").drop()
    assert start_deploy(write("sales", a=JOB)).result().created == ["a"]
    assert versions(schedules) == {"a": 1}


def test_a_deploy_whose_upload_has_expired_uploads_it_again(cluster, schedules, write, proxy, start_deploy):
    trap, redis = proxy.hold_request("deploy"), cluster.redis.client
    deploying = start_deploy(write("sales", a=JOB, b=JOB))
    trap.wait()
    redis.delete(redis.keys(f"{PREFIX}staged:*")[0])
    trap.release()
    assert deploying.result().created == ["a", "b"]
    assert [schedules.show(name).source for name in "ab"] == [JOB, JOB]


def test_of_two_racing_deploys_the_later_is_stored_whole(cluster, schedules, write, proxy, start_deploy):
    schedules.deploy(write("sales", a=JOB, b=JOB))
    trap = proxy.hold_request("deploy")
    slow = start_deploy(write("mine", a=STAGED, b=JOB), project="sales")
    trap.wait()
    schedules.deploy(write("theirs", a=DAILY + JOB, b=DAILY + JOB), project="sales")
    trap.release()

    assert slow.result().changed == ["a", "b"]
    assert [schedules.show(name).source for name in "ab"] == [STAGED, JOB]
    assert not cluster.redis.client.keys(f"{PREFIX}staged:*")


@pytest.mark.parametrize(("theirs", "refusal"), [({"a": JOB}, "belongs to"), ({"c": waits_for("a")}, "circle")])
def test_a_deploy_is_checked_again_after_one_that_overtook_it(schedules, write, proxy, start_deploy, theirs, refusal):
    trap = proxy.hold_request("deploy")
    slow = start_deploy(write("sales", a=waits_for("c"), b=JOB))
    trap.wait()
    schedules.deploy(write("finance", **theirs))
    trap.release()

    with pytest.raises(InputError, match=refusal):
        slow.result()
    assert list(versions(schedules)) == list(theirs)


def test_the_git_commit_is_kept_and_no_program_of_the_repository_runs(folder, schedules, write):
    def git(*arguments):
        command = ["git", "-C", sales, "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    schedules.deploy(sales := write("sales", a=JOB))
    write("sales", a="jobs: {step: {include: _step.yaml}}", _step="command: one")
    (sales / ".gitattributes").write_text("* filter=own")
    for step in ("init", "add .", "commit -m first"):
        git(*step.split())
    for setting in ("core.fsmonitor", "filter.own.clean"):
        git("config", setting, f"touch {folder}/ran")
    schedules.deploy(sales)
    schedules.deploy(write("sales", _step="command: two"))

    head = git("rev-parse", "HEAD")
    assert [(own.commit, own.dirty) for own in schedules.show("a").versions] == [
        (head, True),
        (head, False),
        (None, False),
    ]
    assert not (folder / "ran").exists()


def test_one_jobnet_can_lose_a_variable_that_the_others_keep(schedules, write):
    prod = {"STAGE": "prod"}
    schedules.deploy(write("sales", a=STAGED, b=STAGED), variables=prod)
    sales = write("sales", b=JOB)
    with pytest.raises(InputError, match=r'"b" is stored with STAGE.*back in its `vars`.*--unset STAGE'):
        schedules.deploy(sales, variables=prod)
    assert schedules.deploy(sales, variables=prod, unset="STAGE").changed == ["b"]
    assert (schedules.show("a").vars, schedules.show("b").vars) == (prod, {})
