"""Nights of history, made fast: the real engine, commits and duties on a real broker, with made-up hosts."""

import datetime
import json
import random

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.memory import read_memory
from jobnet.files.compiler import parse_jobnet
from jobnet.files.manager_file import ManagerFile
from jobnet.model.messages import Ended, Running
from jobnet.model.runs import new_run
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.context import Context
from jobnet_manager.service.options import Options
from jobnet_manager.service.storing import store

DAY_MS = 86_400_000


def plan_of(jobs, name="night", **root):
    return parse_jobnet(json.dumps({"name": name, "jobs": jobs, **root}).encode(), "night.json").plan


def copies(count, **keys):
    return {"job": {"for_each": f"1..{count}", "command": "true", **keys}}


class History:
    """It leads the cluster, so no manager may be up. Each attempt has its own times, pid, usage and output."""

    def __init__(self, cluster, keep_ms=35 * DAY_MS):
        self.broker, self.redis = cluster.broker, cluster.redis.client
        self.leader, self._random = Leader(self.broker, "history"), random.Random(0)
        self.leader.claim()
        self.now = self.leader.renew()
        options = Options(ManagerFile(), "here", "agent1", 300_000, keep_ms)
        self.context = Context(self.broker, self.leader, options, Clock())
        self.runs, self.engine = self.context.runs, self.context.engine
        self._pass(0)

    def run(self, plan, *, fails=lambda attempt: False, prints=0, key="", date=datetime.date(2027, 3, 31)):
        """Plays a run as far as it goes, and returns its id."""
        run = self.runs.submit(new_run(plan, date, "operator", key=key), plan)
        self.redis.delete(Key.REQUESTS)
        record = self.runs.get(run)
        record.local_host = "agent1"
        self.engine.open(record, plan)
        self.play(fails, prints)
        return run

    def reopen(self, run):
        units = {index: unit for piece in self.runs.all_units(run) for index, unit in piece.items()}
        self.engine.open(self.runs.get(run), self.runs.plan(run), units)

    def play(self, fails=lambda attempt: False, prints=0):
        while (decisions := self.engine.advance()).changed or self.engine.next_wake():
            sends, decisions.sends = decisions.sends, {}
            store(decisions, commit := Commit(), self.context.options.keep_ms)
            for host, attempts in sends.items():
                for run in {attempt.id.partition("/")[0] for attempt in attempts}:
                    commit.add("SADD", HostKey.RUNS.of(host), run)
            self.leader.commit(commit)
            for change in decisions.changed:
                if not change.is_open:
                    self.engine.close(change.record.id)
            for host, attempts in sends.items():
                for attempt in attempts:
                    self._play_attempt(host, attempt.id, fails(attempt.id), prints)
            self._pass(max(0, (self.engine.next_wake() or 0) - self.now))

    def do(self, *duties, now=None):
        """Until they have nothing left to write."""
        while sum(self.do_once(duty, now) for duty in duties):
            pass

    def do_once(self, duty, now=None):
        self.context.memory = read_memory(self.broker)
        if commit := duty(self.context, now or self.now):
            self.leader.commit(commit)
        return bool(commit)

    def _play_attempt(self, host, attempt, fails, prints):
        pick = self._random.randrange
        pid, ran_ms = pick(300, 4_000_000), pick(200, 600_000)
        self.engine.observe(host, Running(attempt, pid), self.now)
        self._pass(pick(1, 2000))
        usage = {"cpu_ms": pick(ran_ms), "max_rss_bytes": 4096 * pick(500, 500_000)}
        tail = self._random.randbytes(prints)
        ended = Ended(attempt, exit_code=pick(1, 9) if fails else 0, pid=pid, ran_ms=ran_ms, tail=tail, **usage)
        self.engine.observe(host, ended, self.now)

    def _pass(self, ms):
        self.now += ms
        self.engine.set_time(self.now)
