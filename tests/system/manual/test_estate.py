"""Two weeks of examples/estate, operated as the how-tos say. Its own files and databases tell what ran.

    April 2027   Mon 19   an ordinary day, but a deploy moves the close      Mon 26   the ledger is paused
                 Tue 20   a job is skipped                                   Tue 27   the ledger is paused
                 Wed 21   a typo fails, and is corrected                     Wed 28   the two are backfilled
                 Thu 22   the ledger is held                                 Thu 29   a public holiday
                 Fri 23   it is released on Saturday, for the weekly         Fri 30   the month ends

The clock skips the hours in which nothing is looked at, so the schedules catch up on the ticks in them.
"""

import re
from itertools import accumulate

import pytest

from tests.support.waiting import eventually
from tests.support.web_server import Web
from tests.system.manual.estate import Estate, april

DEPLOY, MORNING = "Deploy from CI", "The morning check"
TONIGHT, BACKFILL = "Change tonight's plan", "Backfill missed dates"
PARTNER = "Load a partner's files"
FIRST_WEEK, SECOND_WEEK = [19, 20, 21, 22, 23], [26, 27, 28, 30]
OPEN_DAYS = FIRST_WEEK + SECOND_WEEK


@pytest.mark.timeout(600)
def test_each_date_of_two_weeks_runs_once_and_in_order(cluster):
    estate = Estate(cluster, 19, "07:00")
    deploy_for_the_first_time(estate)
    poll_twice(estate)
    move_the_close_after_it_has_run(estate)
    post_after_midnight_and_send_at_six(estate)
    skip_a_job_and_hold_a_day(estate)
    fail_and_correct(estate)
    release_the_held_day_for_the_weekly(estate)
    pause_and_backfill(estate)
    rest_on_the_holiday(estate)
    end_the_month(estate)

    balances = accumulate(map(takings, OPEN_DAYS))
    ledger = [(april(day), takings(day), balance) for day, balance in zip(OPEN_DAYS, balances, strict=True)]
    assert estate.days_of("sales.db", "total") == estate.days_of("finance.db", "post") == OPEN_DAYS
    assert estate.query("finance.db", "SELECT * FROM ledger ORDER BY rowid") == ledger
    assert estate.lines("bank.csv") == [",".join(map(str, row)) for row in ledger if row[0] != april(20)]
    assert estate.query("finance.db", "SELECT job, date FROM audit WHERE job != 'post' ORDER BY job, rowid") == [
        ("report", "2027-04-24"),
        ("report", "2027-05-01"),
        ("settle", "2027-04-30"),
    ]
    assert estate.lines("reports/week-2027-04-24.csv") == weekly_report(FIRST_WEEK)
    assert estate.lines("reports/week-2027-05-01.csv") == weekly_report(SECOND_WEEK)
    assert estate.lines("reports/month-2027-04-30.csv") == ["days,yen", f"9,{ledger[-1][-1]}"]


def test_the_readme_works_as_written(cluster):
    estate = Estate(cluster, 19, "07:00")
    estate.commit("dev.env", "/tmp/estate", str(estate.data))
    blocks = re.findall("^```sh\n(.*?)^```", (estate.checkout / "README.md").read_text(), re.MULTILINE | re.DOTALL)

    assert estate.shell("".join(blocks).replace("/tmp/estate", str(estate.data))).endswith("days,yen\n2,2400\n")


def test_a_partners_files_are_taken_as_the_how_to_says(cluster):
    estate = Estate(cluster, 19, "07:00")
    (folder := estate.data / "acme").mkdir()
    estate.follow(PARTNER, 1)
    (folder / "good.csv").write_text(f"date,store,yen\n{april(19)},acme,1\n")
    (folder / "bad.csv").write_text("day,shop,yen\n")
    eventually(lambda: sorted(run.state for run in cluster.client.runs()) == ["failed", "succeeded"])
    eventually(lambda: "(failed)" in estate.shell(f"jobnet schedule why acme {folder}/bad.csv"))  # Its host tells.

    (folder / "bad.csv").write_text(f"date,store,yen\n{april(19)},acme,2\n")
    eventually(lambda: estate.query("sales.db", "SELECT yen FROM orders") == [(1,), (2,)])


def takings(day):
    return 1100 * day


def weekly_report(days):
    return ["store,days,yen", f"ginza,{len(days)},{1000 * sum(days)}", f"umeda,{len(days)},{100 * sum(days)}"]


def trade_until(estate, day, clock_time):
    estate.sell(day, "ginza", 1000 * day)
    estate.sell(day, "umeda", 100 * day)
    estate.go_to(day, clock_time)
    estate.await_end("close", day)


def posted(estate):
    return estate.days_of("finance.db", "post")


def deploy_for_the_first_time(estate):
    assert "6 jobnets checked" in estate.follow(DEPLOY, 0)
    [token] = re.findall(r"^\S+$", estate.follow(DEPLOY, 1), re.MULTILINE)
    server = Web(estate.cluster)
    ci = {"JOBNET_BROKER": "", "JOBNET_SERVER": server.url, "JOBNET_TOKEN": token}
    assert "finance: 3 created" in estate.follow(DEPLOY, 2, ci)
    shown = estate.follow(DEPLOY, 3, ci)
    assert "3 unchanged" in shown and estate.shell("git rev-parse HEAD")[:12] in shown
    assert {entry.by for entry in estate.cluster.client.audit() if entry.action == "deploy"} == {"ci"}
    server.stop()
    assert "would drop" in estate.shell("jobnet deploy finance", status=2)


def poll_twice(estate):
    estate.sell(19, "ginza", 19_000)
    estate.go_to(19, "08:00")
    eventually(lambda: estate.query("sales.db", "SELECT store FROM orders") == [("ginza",)])
    estate.await_end("orders", 19)
    estate.sell(19, "umeda", 1900)
    estate.go_to(19, "08:10")
    eventually(lambda: estate.query("sales.db", "SELECT store FROM orders") == [("ginza",), ("umeda",)])


def move_the_close_after_it_has_run(estate):
    estate.go_to(19, "19:00")
    estate.await_end("close", 19)
    estate.commit("sales/close.yaml", '"19:00"', '"20:00"')
    assert '+  at: "20:00"' in estate.follow(DEPLOY, 2)


def post_after_midnight_and_send_at_six(estate):
    estate.go_to(19, "25:30")
    estate.await_job("ledger", 19, "post", "succeeded")
    estate.go_to(19, "29:50")
    assert "does not start before 06:00" in estate.shell("jobnet why ledger send")
    assert (posted(estate), estate.lines("bank.csv")) == ([19], [])
    estate.go_to(19, "30:00")
    estate.await_end("ledger", 19)
    assert estate.lines("bank.csv") == ["2027-04-19,20900,20900"]


def skip_a_job_and_hold_a_day(estate):
    estate.go_to(20, "17:00")
    estate.follow(TONIGHT, 0)
    trade_until(estate, 20, "30:00")
    estate.await_end("ledger", 20)
    assert (posted(estate), len(estate.lines("bank.csv"))) == ([19, 20], 1)


def fail_and_correct(estate):
    estate.commit("finance/ledger.yaml", "FROM takings", "FROM takngs")
    estate.follow(DEPLOY, 2)
    trade_until(estate, 21, "20:00")
    estate.go_to(21, "25:30")
    estate.await_end("ledger", 21, "failed")
    estate.go_to(21, "30:00")
    estate.follow(MORNING, 0)

    estate.commit("finance/ledger.yaml", "FROM takngs", "FROM takings")
    estate.follow(DEPLOY, 2)
    assert "--latest" in estate.shell("jobnet why ledger")
    estate.follow(MORNING, 1)
    assert posted(estate) == [19, 20, 21]
    assert len(estate.shell("jobnet jobs --name ledger --path post").splitlines()) == 1 + 3


def release_the_held_day_for_the_weekly(estate):
    trade_until(estate, 22, "25:30")
    trade_until(estate, 23, "32:00")
    estate.await_job("weekly", 24, "dailies", "running")
    assert (posted(estate), estate.lines("reports/week-2027-04-24.csv")) == ([19, 20, 21], [])
    estate.follow(TONIGHT, 1)
    estate.await_end("weekly", 24)


def pause_and_backfill(estate):
    estate.follow(BACKFILL, 0)
    trade_until(estate, 26, "25:30")
    trade_until(estate, 27, "30:00")
    estate.follow(BACKFILL, 1)
    trade_until(estate, 28, "30:00")
    estate.await_job("ledger", 28, "evening", "succeeded")
    assert posted(estate) == FIRST_WEEK
    estate.follow(BACKFILL, 2)
    estate.await_end("ledger", 28)


def rest_on_the_holiday(estate):
    """A store that sends orders all the same shows whether any poll or close ran for that date."""
    estate.sell(29, "ginza", 1)
    estate.go_to(29, "12:00")
    assert "Fri 2027-04-30 08:00" in estate.shell("jobnet schedule list")


def end_the_month(estate):
    trade_until(estate, 30, "26:00")
    estate.await_end("month-end", 30)
    assert not estate.lines("bank.csv")[-1].startswith(april(30))
    estate.go_to(30, "32:00")
    eventually(lambda: estate.lines("reports/week-2027-05-01.csv"))
    eventually(lambda: not estate.cluster.client.runs(state="running"))
    assert estate.query("sales.db", f"SELECT * FROM orders WHERE date = '{april(29)}'") == []
