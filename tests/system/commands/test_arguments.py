"""No argument is dropped or misread in silence: on a command line, in a query, or in a call to the client."""

import datetime
import json
import subprocess

import pytest

from jobnet import InputError
from jobnet.client.schedules import Schedules
from tests.support.processes import BIN, clean_environment
from tests.support.web_server import Web

DAY = datetime.date(2026, 12, 14)
ONE_JOB = {"vars": {"N": "1"}, "jobs": {"job": {"command": "true"}}}


def test_several_states_list_the_runs_in_any_of_them(cluster):
    cluster.start()
    well, failed = (cluster.submit({"job": {"command": command}}) for command in ("true", "false"))
    cluster.wait(well), cluster.wait(failed)
    held = cluster.submit({"job": {"command": "true", "hold": True}})
    web = Web(cluster)

    def ids(runs):
        return [run["id"] for run in runs]

    assert ids(json.loads(cluster.jobnet("runs", "--state", "failed", "--state", "lost", "--json").stdout)) == [failed]
    assert ids(web.api.get("/api/runs?state=failed&state=succeeded").json()) == [failed, well]
    assert [run.id for run in cluster.client.runs(state=["pending", "running", "failed"])] == [held, failed]

    for address in ["/api/runs?name=a&name=b", f"/api/runs/{held}/why?path=job&path=", "/runs?state=failed&state=lost"]:
        refused = web.api.get(address)
        assert refused.status_code == 400 and "2 times, but takes one value" in refused.text
    assert web.api.post("/api/runs?key=a&key=b", json=ONE_JOB).status_code == 400
    assert web.api.post("/api/runs?set=N=2&set=N=3", json=ONE_JOB).status_code == 400
    assert len(cluster.client.runs()) == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("jobnet runs --name a --name=b", "--name is given 2 times"),
        ("jobnet schedule run nightly --date 2027-01-01 --date 2027-01-02", "--date is given 2 times"),
        ("jobnet up absent.yaml --web --no-web", "--web or --no-web is given 2 times"),
        ("jobnet check absent.yaml --set N=1 --set N=2", '--set gives "N" two different values'),
        ("jobnet-agent --config absent.yaml --host a --host b", "--host is given 2 times"),
        ("ajsqlstop -h a -h b", "-h is given 2 times"),
    ],
)
def test_an_option_with_room_for_one_value_is_refused_a_second(folder, line, words):
    program, *arguments = line.split()
    env = clean_environment(JOBNET_BROKER=f"unix://{folder}/absent", HOME=str(folder))
    done = subprocess.run([BIN / program, *arguments], cwd=folder, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and words in done.stderr, done.stderr


def test_the_client_takes_a_date_as_a_date_or_as_text(cluster):
    client, file = cluster.client, cluster.write(ONE_JOB | {"schedule": {"cron": "0 0 29 2 *", "timezone": "UTC"}})
    schedule = Schedules(client).add(file).name
    runs = [client.submit(file, date=DAY), client.submit(file, date=str(DAY))]
    runs.append(Schedules(client).run(schedule, date=str(DAY), again=True))
    client.submit(file, date="2026-12-15")

    for date in (DAY, str(DAY)):
        assert {run.id for run in client.runs(date=date)} == set(runs)


def test_the_client_names_a_bad_argument_and_changes_nothing(cluster):
    client, file = cluster.client, cluster.write(ONE_JOB)
    run = client.submit(file)
    calls = {
        'no state "faild". Did you mean "failed"': lambda: client.runs(state="faild"),
        'not "14/12/2026"': lambda: client.runs(date="14/12/2026"),
        "`limit` must be a count": lambda: client.runs(limit=-1),
        "`name` must be str or None, not the list": lambda: client.runs(name=["a", "b"]),
        "no time of day": lambda: client.submit(file, date=datetime.datetime(2026, 12, 14, 9)),
        "`variables` must hold only str, not the int 3": lambda: client.submit(file, variables={"N": 3}),
        "`key` must be str or None, not the date": lambda: client.submit(file, key=DAY),
        "`timeout` must be float": lambda: client.wait(run, timeout="5m"),
        "`run` must be str, not the RunSummary": lambda: client.status(client.summary(run)),
        "`attempt` must be int": lambda: client.logs(run, "job", attempt="1"),
        "`path` must be str, not None": lambda: client.kill(run, None),
        "`all` must be bool": lambda: client.rerun(run, all="false"),
        "`paths` must hold only str": lambda: client.rerun(run, [1]),
        "`upcoming` must be a count": lambda: Schedules(client).all(upcoming=-1),
    }
    for words, call in calls.items():
        with pytest.raises(InputError, match=words):
            call()
    assert [found.id for found in client.runs()] == [run]
