"""Things that go wrong, and ways to look at what they left."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.stores.breaks import read_breaks, read_server
from jobnet.broker.stores.pauses import read_pauses
from tests.support.waiting import eventually

ONE_SLOT = {"max_running": 1}
_STARTUP = {"PYTHONPATH": str(Path(__file__).with_name("startup"))}


class Tripwire:
    """A process with `env` signals itself, once, just before or after a call with that text in its arguments."""

    def __init__(self, cluster, when, function, containing="", number=signal.SIGKILL):
        self._fuse = cluster.folder / "fuse"
        self._fuse.touch()
        wire = {"function": function, "when": when, "containing": containing, "number": number, "fuse": str(self._fuse)}
        self.env = _STARTUP | {"TRIPWIRE": json.dumps(wire)}

    def wait(self):
        eventually(lambda: not self._fuse.exists())


class WallClock:
    """`time.time` in the processes that have `env`. Their monotonic clocks stay true."""

    def __init__(self, file, offset_s):
        self._file = file
        self.set(offset_s)
        self.env = _STARTUP | {"WALL_CLOCK_OFFSET_FILE": str(file)}

    def set(self, offset_s):
        (draft := self._file.with_suffix(".new")).write_text(str(offset_s))
        draft.replace(self._file)


def through(proxy):
    return {"JOBNET_BROKER": proxy.url}


def start_manager(cluster, *options, **more):
    """Jobs that name no host go to agent1."""
    return cluster.start_manager("--host", "agent1", *options, wait=False, **more)


def end_lease(cluster):
    """Spares a test the seconds until a dead or frozen leader's lease runs out."""
    cluster.redis.client.hset(Key.LEADER, "until", 0)


def age_heartbeat(cluster, host="agent1"):
    """Spares a test the seconds until a silent agent's name is free."""
    cluster.redis.client.hincrby(HostKey.AGENT.of(host), "heard", -60_000)


def await_time(cluster, seconds):
    """For a test of what must not happen within a time."""
    until = cluster.broker.time() + seconds * 1000
    eventually(lambda: cluster.broker.time() >= until)


def await_turns(cluster, host="agent1", turns=2):
    """Until the agent has had every chance to start what it should not."""

    def heard():
        return cluster.redis.client.hget(HostKey.AGENT.of(host), "heard")

    for _ in range(turns):
        eventually(lambda last=heard(): heard() != last)  # noqa: B008


def await_idle(cluster, host="agent1"):
    """No slot is left over, and all that the host said has been handled."""
    keys = [key.of(host) for key in (HostKey.PHASES, HostKey.RUNNING, HostKey.QUEUES, HostKey.JOBS)]
    redis = cluster.redis.client
    eventually(lambda: not redis.exists(*keys) and not redis.xlen(HostKey.OUTBOX.of(host)))


def outcomes(status):
    """Each job's state, with its reason or else its exit code."""
    return {job.path: (job.state, job.reason or job.exit_code) for job in status.jobs}


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def await_exit(pid):
    eventually(lambda: not is_running(pid))


def kill_job(pid):
    os.killpg(pid, signal.SIGKILL)
    await_exit(pid)


def journalled(agent, where="1"):
    """The attempts in its journal."""
    with closing(sqlite3.connect(agent.state_dir / "journal.sqlite", timeout=30)) as journal:
        return {attempt for (attempt,) in journal.execute(f"SELECT id FROM attempts WHERE {where}")}


def await_results(agent, count):
    eventually(lambda: len(journalled(agent, "result IS NOT NULL")) >= count)


def back_up(cluster):
    """A copy of the broker's files as they are now."""
    copy = cluster.folder / f"copy-{len(list(cluster.folder.glob('copy-*')))}"
    cluster.redis.freeze()
    eventually(lambda: psutil.Process(cluster.redis.pid).status() == psutil.STATUS_STOPPED)
    shutil.copytree(cluster.redis.folder / "appendonlydir", copy)
    cluster.redis.thaw()
    return copy


def restore(cluster, copy):
    cluster.redis.kill()
    shutil.rmtree(data := cluster.redis.folder / "appendonlydir")
    shutil.copytree(copy, data)
    cluster.redis.start()


def empty(cluster):
    cluster.redis.kill()
    shutil.rmtree(cluster.redis.folder / "appendonlydir")
    cluster.redis.start()


def await_hosts_heard(cluster, *hosts):
    """Until a manager has noticed the broker's last start, and has read all that these hosts know."""

    def are_heard():
        breaks = read_breaks(cluster.broker)
        is_noticed = breaks.replication_id == read_server(cluster.broker).replication_id
        return is_noticed and all(map(breaks.is_heard, hosts or ["agent1"]))

    eventually(are_heard)


def resume_after_restore(cluster, *hosts):
    await_hosts_heard(cluster, *hosts)
    assert read_pauses(cluster.broker).restore
    cluster.client.resume()
