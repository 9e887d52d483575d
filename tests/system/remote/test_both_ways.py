"""Every command says the same, and exits the same, by broker and by server."""

import datetime
import re
import shlex

import typer

from jobnet_manager.ui.cli import app
from tests.support.waiting import eventually
from tests.support.web_server import TOKEN, Web

COMING = (datetime.date.today() + datetime.timedelta(180)).replace(day=1)
DATES = {"coming": COMING, "past": COMING.replace(year=2020), "month": COMING.month}
NIGHT = r"""
name: {name}
vars: {{WHO: nobody}}
schedule: {{cron: "0 0 1 {month} *", timezone: Asia/Tokyo}}
jobs:
  good: {{command: "printf 'caf\\351 \\342\\200\\250 %s\\n' $WHO", estimate: 1m}}
  bad: {{after: good, command: echo broken; exit 3}}
"""
STUCK = """
name: {name}-stuck
jobs:
  held: {{hold: true, command: "true"}}
  later: {{after: held, command: "true"}}
  upstream: {{wait_for: {{jobnet: {name}, unit: bad}}}}
  far: {{exec_agent: mars, command: "true"}}
"""
FILES = """
name: {name}-files
schedule: {{on_file: {{host: agent1, glob: '{folder}/*.csv', existing: run}}, timezone: UTC}}
jobs: {{load: {{command: "true"}}}}
"""
CHANGES = """
0 deploy {folder} --project {name} --set WHO=them
0 schedule add {folder}/night.yaml --project {name} --set WHO=us --json
0 schedule pause {name}
0 schedule resume {name}
0 hold {name}@{coming} good
0 release {name}@{coming} good
1 schedule run {name} --date {past} --wait --json
2 schedule run {name} --date {past}
1 rerun {name} --from {folder}/night.yaml --wait --json
0 mark {name} bad succeeded --note looked
0 wait {name}
0 purge {name}
1 submit {folder}/night.yaml --key {name} --date {past} --wait --json
0 submit {folder}/night.yaml --key {name}
0 submit {folder}/stuck.yaml --date {past}
0 hold {name}-stuck later
0 release {name}-stuck later
0 priority {name}-stuck later --to 5
0 skip {name}-stuck later
2 priority {name}-stuck later --to 100000000000000000000
2 kill {name}-stuck caf\udce9
0 limit agent1 --max-running 3
0 limit agent1 --reset
0 drain agent1 --wait
0 undrain agent1
2 retire agent1
0 credentials {name}
0 retire {name}
0 pause
0 resume
2 notify test nowhere
0 token add {name} --role viewer
0 token remove {name}
"""
QUESTIONS = """
0 runs
0 jobs
0 status left
0 status left-stuck
0 status left@{coming}
2 status nothing
1 wait left
0 why left bad
0 why left-stuck upstream
0 history left
0 hosts
0 health
0 plan --date {coming}
2 plan --date 1900-01-01
0 schedule list
0 schedule list left
0 schedule show left
0 schedule why left-files {folder}/caf\udce9.csv
0 token list
0 audit
0 simulate {folder}/night.yaml --cluster {cluster} --from-run left --date {coming}
"""
OUTPUT = """
0 logs left good
0 logs left bad --follow
2 logs left bad --attempt 9
"""
LAST_CHANGES = """
0 kill {name}-stuck --all
0 schedule remove {name}
"""
NOT_COMPARED = {"manager", "web", "whoami"}
"""The first two are services on the broker, and the last is there to tell the two ways apart."""


def commands(script, **values):
    return [(int(line[0]), shlex.split(line[2:].format(**values, **DATES))) for line in script.strip().splitlines()]


def settled(said, *own):
    """Without times, sizes and the progress that was seen on the way, which differ from one moment to the next.

    What matches one of the `own` patterns is left out too.
    """

    def without(text):
        text = re.sub("|".join(own), "*", text) if own else text
        text = re.sub(r"(?m)^\d\d:\d\d:\d\d \S+ \S+ (pending|running).*\n", "", text)
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d:\d\d(:\d\d)?|[\d.]+ ?(s|[KM]iB)\b", "#", text)
        return re.sub(" +", " ", re.sub(r'(_seconds|_bytes)":[\d.]+', "", text))

    return said.status, without(said.out), without(said.err)


def test_every_command_gives_the_same_both_ways(make_cluster, jobnet):
    cluster = make_cluster(password="a-password-for-logins").start()
    ways = {"left": {"JOBNET_BROKER": cluster.url}, "rite": {"JOBNET_SERVER": Web(cluster).url, "JOBNET_TOKEN": TOKEN}}
    for name in ways:
        (own := cluster.folder / name).mkdir()
        for stem, text in {"night": NIGHT, "stuck": STUCK, "files": FILES}.items():
            (own / f"{stem}.yaml").write_text(text.format(name=name, folder=own, **DATES))
    values = {"folder": cluster.folder / "left", "cluster": cluster.write({"hosts": {"agent1": {}}})}

    def change(script, name):
        """Each way changes jobnets of its own, so their names, runs, secrets and actor are left out."""
        found = []
        for status, arguments in commands(script, name=name, folder=cluster.folder / name):
            ids = {run.id for run in cluster.client.runs()}
            said = jobnet(ways[name], *arguments)
            assert said.status == status, (arguments, said)
            own = [*ids, *(run.id for run in cluster.client.runs()), cluster.client.by, r"\bweb\b", r"[\w-]{30,}"]
            found.append(settled(said, *own, name))
        return found

    for by_broker, by_server in zip(*(change(CHANGES, name) for name in ways), strict=True):
        assert by_server == by_broker
    eventually(lambda: cluster.states("left-stuck")["upstream"] == "running")
    questions = commands(QUESTIONS, **values)
    for status, arguments in [*questions, *((n, [*own, "--json"]) for n, own in questions), *commands(OUTPUT)]:
        by_broker, by_server = (settled(jobnet(env, *arguments)) for env in ways.values())
        assert by_broker[0] == status, (arguments, by_broker)
        if by_server != by_broker:  # A host may have reported in between.
            assert by_server == settled(jobnet(ways["left"], *arguments)), arguments
    assert change(LAST_CHANGES, "left") == change(LAST_CHANGES, "rite")


def test_no_command_that_uses_a_cluster_is_left_out():
    def with_a_broker(group, before=""):
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from with_a_broker(command, f"{name} ")
            elif any(option.name == "broker" for option in command.params):
                yield before + name

    names, scripts = set(with_a_broker(typer.main.get_command(app))), CHANGES + QUESTIONS + OUTPUT + LAST_CHANGES
    assert {name for name in names if not re.search(rf"(?m)^\d {name}\b", scripts)} == NOT_COMPARED
