"""Writes a sample of what this version stores: `python -m tests.system.upgrades.capture`, once for each new format.

A sample is never written again. It stands for the data that operators have.
"""

import json
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import psutil

from jobnet import Client
from jobnet.broker.keys import FORMAT_VERSION, HostKey, Key
from jobnet.client.schedules import Schedules
from jobnet.client.tokens import Tokens
from tests.support.cluster import Cluster
from tests.support.harm import Tripwire, await_hosts_heard, back_up, restore, resume_after_restore
from tests.support.waiting import eventually

HOST = {
    "classes": {"one": {"max_running": 1}, "queue": {"max_running": 1}},
    "max_output": "4KiB",
    "secrets": {"PASSWORD": {"file": "password"}},
}
TOKEN = f"jobnet_shop-ci_{0:048}"
ARCHIVE = "jobnet-manager/archive.sqlite"
MANAGER = {
    "resources": {"db": 1},
    "groups": {"app": ["agent1"]},
    "projects": {"shop": {"hosts": ["agent1"], "users": ["shop"]}},
}
ENDED = """
name: ended
jobs:
  count: {command: 'echo counted; echo ROWS=12 >> "$JOBNET_OUTPUT"', outputs: ROWS, uses: db}
  store: {after: count, for_each: 01..02, command: 'test $JOBNET_ITEM = 01', retry: {times: 1}}
  total: {after: store, command: 'echo $ROWS > total'}
"""
LIVE = """
name: live
vars: {REGION: east}
jobs:
  first: {command: 'true'}
  waits: {after: first, exec_agent: '!one', command: 'echo $REGION > waited'}
  held: {after: waits, hold: true, command: touch released}
"""
SCHEDULED = """
name: scheduled
schedule: {business_day: -1, at: '25:30', timezone: Asia/Tokyo, calendar: {holidays: JP}}
jobs: {close: {command: touch closed}}
"""
LONG = """
name: long
jobs:
  prints: {command: seq 5000}
  script: {hold: true, nice: 5, command: "#!/bin/bash\\n[[ -n $BASH ]] && nice > niceness"}
  strict: {hold: true, command: "false\\ntrue"}
"""
PURGED = """
name: purged
jobs: {job: {command: touch purged}}
"""
DATED = """
name: dated
schedule: {business_day: every, at: '25:30', timezone: UTC}
vars: {STAGE: dev}
jobs:
  load: {command: 'echo $STAGE $JOBNET_DATE >> loaded', not_before: '26:00'}
  report: {after: load, command: 'true', deadline: 1h}
"""
AWAITING = """
name: awaiting
jobs:
  week: {wait_for: {jobnet: dated, date: -4..0}}
"""
FORGOTTEN = """
name: forgotten
jobs:
  first: {command: echo first >> remembered}
  second: {after: first, hold: true, command: echo second >> remembered}
"""
LISTED = """
name: listed
jobs:
  find: {command: 'printf "ITEMS=%s\\n" "a b" "[到着]" >> "$JOBNET_OUTPUT"', outputs: ITEMS}
  load: {after: find, for_each: {output: ITEMS}, command: 'test "$JOBNET_ITEM" = "a b" || test -e mended'}
"""
QUEUED = """
name: queued
jobs:
  low: {command: echo low >> order, exec_agent: agent1!queue, priority: -5}
  high: {command: echo high >> order, exec_agent: agent1!queue, priority: 5}
  raised: {command: echo raised >> order, exec_agent: agent1!queue, priority: -9}
  anywhere: {command: echo $JOBNET_HOST >> order, exec_agent: app!queue}
"""
INCOMING = Path("/tmp/jobnet-sample-in")
WATCHING = f"""
name: watching
schedule: {{on_file: {{host: agent1, glob: "{INCOMING}/*.csv", existing: ignore, settle: 1s}}, timezone: UTC}}
jobs: {{load: {{command: 'true'}}}}
"""
GUARDED = """
name: guarded
jobs: {job: {command: echo "it is $PASSWORD", secrets: [PASSWORD], exec_agent: agent1!queue}}
"""
CONFINED = """
name: confined
jobs: {job: {command: touch confined, exec_agent: elsewhere}}
"""
CUT_SHORT = """
name: cut-short
jobs: {begun: {command: touch begun}}
"""
_READ = {b"string": ["GET"], b"hash": ["HGETALL"], b"set": ["SMEMBERS"], b"list": ["LRANGE", 0, -1]}


def fill(cluster):
    cluster.archives = True
    stall = Tripwire(cluster, "after", "jobnet_agent.state.start_file:StartFile.add", "begun", signal.SIGSTOP)
    cluster.start_manager("--host", "agent1", config=MANAGER)
    agent = cluster.start_agent("agent1", HOST, env=stall.env)
    client = cluster.client = Client(cluster.url, by="operator")  # The sample names no real account or machine.
    redis = cluster.redis.client
    fill_forgotten(cluster, client)
    cluster.await_state(long := client.submit(cluster.write(LONG)), "prints", "succeeded")
    redis.config_set("maxmemory", 1)
    eventually(lambda: client.operations.output.tail_was_dropped(long, "prints", 1))
    redis.config_set("maxmemory", 0)
    purged = client.wait(client.submit(cluster.write(PURGED), key="purged"))
    client.operations.purges.purge([purged.id])
    ended = client.submit(cluster.write(ENDED), key="ended")
    client.wait(ended)
    client.mark(ended, "store[02]", "succeeded", "Closed for the day.")
    client.limit("agent1", "one", max_running=0)
    cluster.await_state(client.submit(cluster.write(LIVE)), "waits", "waiting")
    Schedules(client).add(cluster.write(SCHEDULED))
    Schedules(client).pause("scheduled")
    fill_dates(cluster, client)
    fill_run_time_work(cluster, client)
    fill_people_and_secrets(cluster, client)
    eventually(lambda: not redis.xlen(Key.SCHEDULES_CHANGED) and not redis.exists(Key.RUNS_TO_PACK))
    eventually(lambda: not redis.exists(Key.RUNS_TO_ARCHIVE))
    keeper = agent.keeper
    client.submit(cluster.write(CUT_SHORT))
    eventually(lambda: keeper.status() == psutil.STATUS_STOPPED)  # Its last start is in the start file alone.
    for service in cluster.services:
        service.stop()
    keeper.kill()
    eventually(lambda: keeper not in cluster.leftovers())
    redis.hset(HostKey.AGENT.of("agent1"), "holder", "an agent")
    redis.hset(Key.LEADER, "name", "a manager")
    redis.delete(Key.ARCHIVE_REPORTS)  # They name this machine, and count only while they are fresh.


def fill_forgotten(cluster, client):
    """A run that came back from the host's journal after a restore, without its definition."""
    await_hosts_heard(cluster)
    copy = back_up(cluster)
    cluster.await_state(client.submit(cluster.write(FORGOTTEN), key="forgotten"), "first", "succeeded")
    restore(cluster, copy)
    resume_after_restore(cluster)


def fill_run_time_work(cluster, client):
    """Copies from a list, jobs in line by priority and for a host group, and a watch that knows two files."""
    INCOMING.mkdir()
    (INCOMING / "old.csv").touch()
    client.wait(client.submit(cluster.write(LISTED)))
    client.limit("agent1", "queue", max_running=0)
    cluster.await_counts(queued := client.submit(cluster.write(QUEUED)), waiting=3, pending=1)
    client.priority(queued, "raised", to=50)
    (schedules := Schedules(client)).add(cluster.write(WATCHING))
    eventually(lambda: schedules.why("watching", f"{INCOMING}/old.csv").state == "ignored")
    (INCOMING / "new.csv").touch()
    client.wait(eventually(lambda: schedules.why("watching", f"{INCOMING}/new.csv").run))
    shutil.rmtree(INCOMING)


def fill_people_and_secrets(cluster, client):
    """Two tokens, a run that the limited one submitted with a key, and a waiting job that has a secret."""
    Tokens(client).add("guest", "viewer", expires="1d")
    with patch("jobnet.client.operations.tokens.new_token_text", return_value=TOKEN):
        limited = as_holder_of(Tokens(client).add("shop-ci", "deployer", projects="shop"), client)
    limited.wait(limited.submit(cluster.write(CONFINED), key="confined"))
    cluster.await_counts(client.submit(cluster.write(GUARDED)), waiting=1)


def as_holder_of(token, client):
    return client.acting_as(client.operations.token_store.by_text(token).caller)


def fill_dates(cluster, client):
    """A week of a schedule in its second version: dates that are purged, corrected, skipped, held and changed."""
    schedules, file = Schedules(client), cluster.write(DATED)
    for stage in ("test", "prod"):
        schedules.add(file, variables={"STAGE": stage}, project="sales")
    schedules.pause("dated")
    client.skip("dated@2026-01-07")
    client.hold("dated@2026-01-08")
    client.skip("dated@2026-01-09", "report", note="Nobody reads it.")
    runs = [run.id for run in schedules.backfill("dated", "2026-01-05", "2026-01-06").started]
    client.operations.purges.purge([client.wait(runs[0]).id])
    client.rerun(client.wait(runs[1]).id, all=True, variables={"STAGE": "corrected"})
    client.wait(runs[1])
    cluster.await_state(client.submit(cluster.write(AWAITING), date="2026-01-09"), "week", "running")


def commands_for(broker, key):
    """Those that make the key again. Bytes are written as Latin-1."""
    kind = broker.call("TYPE", key)
    if kind == b"stream":
        return [[b"XADD", key, entry, *fields] for entry, fields in broker.call("XRANGE", key, "-", "+")]
    if kind == b"zset":
        return [[b"ZADD", key, *reversed(broker.call("ZRANGE", key, 0, -1, "WITHSCORES"))]]
    read, *more = _READ[kind]
    found = broker.call(read, key, *more)
    write = {b"string": b"SET", b"hash": b"HSET", b"set": b"SADD", b"list": b"RPUSH"}[kind]
    return [[write, key, *([found] if kind == b"string" else found)]]


def capture(cluster):
    broker, state = cluster.broker, cluster.folder / "agent1"
    lasting = (key for key in sorted(broker.call("KEYS", "*")) if broker.call("TTL", key) == -1)
    commands = [
        [part.decode("latin-1") for part in command] for key in lasting for command in commands_for(broker, key)
    ]
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        [version] = journal.execute("PRAGMA user_version").fetchone()
        statements = [*journal.iterdump(), f"PRAGMA user_version = {version};"]
    paths = [state / "format", *filter(Path.is_file, state.glob("output/*/**/*"))]
    files = {str(path.relative_to(state)): path.read_text() for path in paths}
    files["journal.starts"] = (state / "journal.starts").read_text().rstrip("\0")
    with closing(sqlite3.connect(cluster.folder / ARCHIVE)) as archive:
        return {"broker": commands, "journal": statements, "files": files, "archive": [*archive.iterdump()]}


def read_sample(version):
    return json.loads(Path(__file__).with_name(f"format-{version}.json").read_text())


def restore_broker(cluster, sample):
    for command in sample["broker"]:
        cluster.redis.client.execute_command(*(part.encode("latin-1") for part in command))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        fill(cluster)
        with Path(__file__).with_name(f"format-{FORMAT_VERSION}.json").open("x") as sample:
            json.dump(capture(cluster), sample, indent=1)
