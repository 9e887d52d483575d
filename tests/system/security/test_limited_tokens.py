"""Named tokens, and what a token that is limited to projects can bring in and find out."""

import datetime
import json
from hashlib import sha256

import pytest

from jobnet import Forbidden, InputError
from jobnet.client.schedules import Schedules
from jobnet.client.tokens import Tokens
from jobnet.files.compiler import parse_jobnet
from tests.support.waiting import eventually
from tests.support.web_server import http

JOB = {"job": {"command": "true"}}


def jobnet(estate, name, jobs=JOB, **root):
    return estate.cluster.write({"name": name, "jobs": jobs, **root})


def status_with(estate, token):
    with http(estate.web.url, token) as client:
        return client.get("/api/runs").status_code


def test_a_token_is_printed_once_is_not_stored_and_ends_when_removed_or_expired(estate):
    cluster, tokens = estate.cluster, Tokens(estate.cluster.client)
    added = cluster.jobnet("token", "add", "ci", "--role", "deployer", "--project", "loose", "--expires", "90d")
    [token] = added.stdout.split()
    assert "cannot deploy or submit" in added.stderr
    assert status_with(estate, token) == 200
    assert status_with(estate, token[:-1] + ("1" if token.endswith("0") else "0")) == 401
    files = [*cluster.folder.glob("*.log"), *(cluster.folder / "redis").rglob("*")]
    stored = b"".join(file.read_bytes() for file in files if file.is_file())
    assert sha256(token.encode()).hexdigest().encode() in stored
    assert token.rpartition("_")[2].encode() not in stored

    [listed] = (own for own in json.loads(cluster.jobnet("token", "list", "--json").stdout) if own["name"] == "ci")
    assert (listed["role"], listed["projects"], listed["expired"]) == ("deployer", ["loose"], False)
    with pytest.raises(InputError, match="There is a token ci already"):
        tokens.add("ci", "admin")
    assert cluster.jobnet("token", "remove", "ci").returncode == 0
    assert status_with(estate, token) == 401
    tokens.add("ci", "admin")
    assert status_with(estate, token) == 401

    brief = tokens.add("brief", "viewer", expires=datetime.timedelta(milliseconds=1))
    eventually(lambda: status_with(estate, brief) == 401)
    assert "(expired)" in cluster.jobnet("token", "list").stdout


@pytest.mark.parametrize(
    ("name", "role", "more", "words"),
    [
        ("ann@example.com", "viewer", {}, "cannot be a token's name"),
        ("schedule", "viewer", {}, "for jobnet itself"),
        ("ann", "root", {}, "The roles are viewer, operator"),
        ("ann", "viewer", {"projects": []}, "1 to 100 projects"),
        ("ann", "viewer", {"expires": "0s"}, "must be above 0"),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(estate, name, role, more, words):
    with pytest.raises(InputError, match=words):
        Tokens(estate.cluster.client).add(name, role, **more)


def test_a_limited_token_starts_runs_only_in_its_own_confined_projects(estate):
    with estate.client("deployer", ["sales"]) as one, estate.client("deployer", ["sales", "shop", "loose"]) as several:
        run = one.snapshot(one.submit(jobnet(estate, "ad-hoc"))).run
        assert (run.project, run.by) == ("sales", one.operations.tokens.caller().name)
        assert several.summary(several.submit(jobnet(estate, "ad-hoc"))).project == "sales"
        with pytest.raises(InputError, match="Choose one with --project"):
            several.submit(jobnet(estate, "new"))
        with pytest.raises(Forbidden, match="only in confined ones"):
            several.submit(jobnet(estate, "new"), project="loose")
        with pytest.raises(Forbidden, match="only in confined ones"):
            Schedules(several).add(jobnet(estate, "new"), project="loose")
        loose = estate.cluster.client.submit(jobnet(estate, "loose", vars={"A": "1"}), project="loose")
        estate.cluster.wait(loose)
        with pytest.raises(Forbidden, match="only in confined ones"):
            several.rerun(loose, all=True, variables={"A": "chosen"})
        with pytest.raises(Forbidden, match="is not available"):
            one.submit(jobnet(estate, "zebra-live"))
    assert not estate.cluster.client.runs(name="new")


def test_a_key_holds_within_its_project_and_tells_nothing_of_another(estate):
    admin = estate.cluster.client
    with estate.client("deployer", ["sales"]) as sales:
        theirs = admin.submit(jobnet(estate, "zebra-keyed"), key="first", project="zebra")
        own = sales.submit(jobnet(estate, "keyed"), key="first")
        assert own != theirs
        assert sales.submit(jobnet(estate, "keyed"), key="first") == own
        assert admin.submit(jobnet(estate, "keyed"), key="first", project="sales") == own

        own = sales.submit(jobnet(estate, "keyed"), key="second")
        assert admin.submit(jobnet(estate, "zebra-keyed"), key="second", project="zebra") != own
        assert admin.submit(jobnet(estate, "keyed"), key="third", project="sales") == sales.submit(
            jobnet(estate, "keyed"), key="third"
        )


def test_a_limited_token_cannot_wait_for_another_projects_jobnet_nor_tell_that_it_exists(estate):
    def waiting_for(name):
        return jobnet(estate, "waiter", {"job": {"wait_for": {"jobnet": name}}}, vars={"WHICH": "sales-nightly"})

    with estate.client("deployer", ["sales"]) as sales:
        Schedules(sales).add(waiting_for("sales-nightly"), project="sales")
        run, said = Schedules(sales).run("waiter"), set()
        sales.kill(run)
        sales.wait(run)
        for name in ("zebra-nightly", "nobodys", "${WHICH}"):
            for bring in (
                sales.submit,
                lambda file: Schedules(sales).add(file, project="sales"),
                lambda file: sales.rerun(run, file=file),
            ):
                with pytest.raises(Forbidden) as refused:
                    bring(waiting_for(name))
                said.add(str(refused.value).replace(name, "NAME"))
        assert len(said) == 1


def test_why_counts_other_projects_jobs_in_a_line_and_does_not_name_them(estate):
    jobs = {
        "slot": {"command": "true", "exec_agent": "!single"},
        "resource": {"command": "true", "uses": "database"},
        "wait": {"wait_for": {"jobnet": "zebra-live"}},
    }
    admin = estate.cluster.client
    run = admin.submit(jobnet(estate, "in-line", jobs), date=admin.summary(estate.holder).date, project="sales")
    estate.cluster.await_counts(run, waiting=1, pending=1, running=1)
    with estate.client("viewer", ["sales"]) as sales:
        assert all(estate.holder in " ".join(admin.why(run, path)) for path in jobs)
        assert not any(estate.holder in " ".join(sales.why(run, path)) for path in jobs)
        assert "The slots are held by a job of another project." in sales.why(run, "slot")
        assert "database has 1 of 1 in use, by a job of another project." in sales.why(run, "resource")
    admin.kill(run)
    estate.cluster.wait(run)  # While it lives, the pages of `sales` may name what it waits for.


def test_a_page_that_was_just_drawn_for_an_admin_is_not_shared_with_a_limited_token(estate):
    refresh = {"Jobnet-Refresh": "timer"}
    with http(estate.web.url, estate.token("admin", ["sales"])) as sales:
        for address in ("/", "/runs", "/schedules", f"/runs/{estate.holder}"):
            assert "zebra" in estate.web.api.get(address, headers=refresh).text
            assert "zebra" not in sales.get(address, headers=refresh).text


def test_the_server_checks_a_plan_that_a_client_has_altered(estate):
    plan = parse_jobnet(b"jobs: {job: {command: 'true'}}", "altered.yaml").plan
    plan.root.steps[0].after = (0,)
    with estate.client("deployer") as client, pytest.raises(InputError, match="not one that a jobnet file gives"):
        client.submit_plan(plan)


def test_completion_and_refusals_on_the_command_line(estate):
    env = {"JOBNET_BROKER": "", "JOBNET_SERVER": estate.web.url, "JOBNET_TOKEN": estate.token("operator", ["sales"])}
    asked = {"_JOBNET_COMPLETE": "complete_bash", "COMP_WORDS": "jobnet status ", "COMP_CWORD": "2"}
    offered = estate.cluster.jobnet(env=env | asked).stdout
    assert "sales-nightly" in offered
    assert not any(word in offered for word in estate.hidden_words())

    refused = estate.cluster.jobnet("rerun", "sales-nightly", "--set", "WHAT=chosen", env=env)
    assert refused.returncode == 5
    assert "A rerun with changes needs the role deployer" in refused.stderr


def test_a_name_stays_with_its_project_once_its_runs_are_gone(estate):
    admin, file = estate.cluster.client, jobnet(estate, "monthly")
    admin.purge([estate.cluster.wait(admin.submit(file, project="shop")).id])
    with estate.client("deployer", ["sales"]) as sales, estate.client("deployer", ["shop"]) as shop:
        with pytest.raises(Forbidden, match="is not available"):
            sales.submit(file)
        shop.submit(file)
        admin.submit(file, project="sales")
        sales.submit(file)


@pytest.mark.parametrize("name", ["feed", "zebra-nightly@2027-01-05"])
def test_a_limited_token_takes_no_free_name_that_would_steer_another_project(estate, name):
    waits = {"job": {"wait_for": {"jobnet": "${FROM}"}}}
    Schedules(estate.cluster.client).add(jobnet(estate, "eater", waits, vars={"FROM": "feed"}), project="shop")
    with estate.client("deployer", ["sales"]) as sales:
        for bring in (sales.submit, lambda file: Schedules(sales).add(file, project="sales")):
            with pytest.raises(Forbidden, match="is not available"):
                bring(jobnet(estate, name))


def test_an_old_run_cannot_change_the_dates_of_a_name_that_another_project_has_taken(estate):
    file = jobnet(estate, "handed-over", {"job": {"command": "false"}})
    with estate.client("deployer", ["sales"]) as sales:
        run = sales.wait(sales.submit(file)).id
        Schedules(estate.cluster.client).add(file, project="shop")
        for change in (lambda: sales.rerun(run), lambda: sales.mark(run, "job", "succeeded", "Trust me.")):
            with pytest.raises(Forbidden, match="no longer available"):
                change()


def test_a_limited_token_chooses_a_runs_file_only_in_a_confined_project(estate):
    rule = {
        "on_file": {"host": "agent1", "glob": f"{estate.cluster.folder}/in/*", "existing": "run"},
        "timezone": "UTC",
    }
    Schedules(estate.cluster.client).add(jobnet(estate, "on-file", schedule=rule), project="loose")
    with estate.client("deployer", ["loose"]) as loose, pytest.raises(Forbidden, match="only in confined ones"):
        Schedules(loose).run("on-file", file=f"{estate.cluster.folder}/in/chosen")
