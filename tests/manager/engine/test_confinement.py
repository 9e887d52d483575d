"""Every attempt of a confined project is judged as it is sent, by the file of the manager that sends it."""

import datetime

import pytest

from jobnet.model.confinement import Confinement
from jobnet.model.messages import Ended, Order
from jobnet.model.runs import new_run
from jobnet.model.states import Reason
from jobnet_manager.engine import Engine
from tests.manager.engine.bench import plan_of

SALES = {"sales": Confinement(("db1",), ("sales",))}


def opened(jobs, project="sales", confinements=SALES):
    engine, plan = Engine({}, confinements=confinements), plan_of(jobs)
    record = new_run(plan, datetime.date(2027, 3, 31), "ann", run_id="r1")
    record.project, record.local_host = project, "local"
    return engine, engine.open(record, plan)


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("{}", "may not use local, only db1"),
        ("{exec_agent: '!heavy'}", "may not use local"),
        ("{exec_agent: db2, wait_for: {file: /etc/shadow}}", "may not use db2"),
        ("{exec_agent: db1, user: root}", 'may not run as "root", only as sales'),
        ("{exec_agent: db1, user: root, wait_for: {glob: /root/*}}", 'may not run as "root"'),
        ("{exec_agent: db1, user: sales, nice: -1}", "may not have a `nice` of -1"),
    ],
)
def test_what_is_not_allowed_is_never_sent(job, cause):
    engine, run = opened(f"job: {job}")
    assert not engine.advance().sends
    record = run.unit_at("job").record
    assert record.reason is Reason.NOT_ALLOWED and cause in record.message


@pytest.mark.parametrize(("project", "accounts"), [("sales", ("sales",)), ("finance", None)])
def test_a_host_is_told_the_project_and_its_accounts(project, accounts):
    engine, _ = opened("net: {exec_agent: db1, secrets: A, jobs: {job: {secrets: [B, A]}}}", project)
    [attempt] = engine.advance().sends["db1"]
    assert (attempt.secrets, attempt.project, attempt.accounts) == (("A", "B"), project, accounts)


def test_a_run_from_before_there_were_projects_counts_as_of_the_default_one():
    engine, run = opened("job: {}", "", {"default": SALES["sales"]})
    assert not engine.advance().sends and run.unit_at("job").record.reason is Reason.NOT_ALLOWED


def test_a_wait_for_a_jobnet_needs_no_host():
    engine, run = opened("job: {wait_for: {jobnet: other}}")
    engine.advance()
    assert run.unit_at("job").record.state == "running"


def test_a_corrected_rerun_is_judged_anew():
    engine, _ = opened("job: {exec_agent: db1}")
    [attempt] = engine.advance().sends["db1"]
    engine.observe("db1", Ended(attempt.id, exit_code=1), 0)
    engine.advance()
    engine.carry_out(Order("r1", "rerun"), plan_of("job: {exec_agent: db2}"))
    while engine.next_wake() is not None:
        assert not engine.advance().sends
    assert engine.runs["r1"].unit_at("job").record.reason is Reason.NOT_ALLOWED
