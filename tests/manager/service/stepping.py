"""A whole term on a real broker, a cycle at a time. The test plays the hosts."""

import json
import secrets

from jobnet.broker.keys import FORMAT_VERSION, HostKey, answer_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.health import HealthStore
from jobnet.files.manager_file import ManagerFile
from jobnet.model.diagnosis import diagnose
from jobnet.model.messages import Order
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.context import Context
from jobnet_manager.service.duties import DUTIES
from jobnet_manager.service.notices.announcer import Announcer
from jobnet_manager.service.options import Options
from jobnet_manager.service.term import Term

OPTIONS = Options(ManagerFile.model_validate({"resources": {"db": 1}}), "here", "h", 300_000, 10**9)


class SteppedTerm:
    def __init__(self, cluster):
        self.cluster, self.redis, self.leader = cluster, cluster.redis.client, Leader(cluster.broker, "test")
        self.fail_over()

    def fail_over(self, *raising):
        """The new leader sets these runs aside."""
        self.leader.claim()
        self.context = Context(self.cluster.broker, self.leader, OPTIONS, Clock())
        self.term = Term(self.context)
        self.term._loader.faults.update(dict.fromkeys(raising, "IndexError"))
        self.term._ticker.begin(commit := Commit(), self.context.clock.now())
        for record in self.context.runs.open():
            self.term._loader.load(record, commit)
        self.leader.commit(commit)
        self.context.hosts = {"h", "g"}

    def cycle(self):
        self.term._due_duties = DUTIES  # So that the read does not wait.
        self.context.lease.renew_if_due()
        self.term._cycle(Announcer(self.context.notifier, self.cluster.broker))

    def go(self):
        for _ in range(4):
            self.cycle()
            self.do_duties()

    def do_duties(self):
        self.term._due_duties = DUTIES
        self.term._do_duties()

    def do(self, paced_duty):
        self.leader.commit(paced_duty.__wrapped__(self.context, self.context.clock.now()))

    def submit(self, job=None, **root):
        run = self.cluster.submit({"a": {"command": "true", **(job or {})}}, **root)
        self.go()
        return run

    def state(self, run):
        """Of its job."""
        return self.cluster.client.status(run).job("a").state

    def order(self, run, action, *paths, **fields):
        order = Order(run, action, paths, id=secrets.token_hex(4), **fields)
        self.context.runs.order(order)
        self.go()
        [(_, answer)] = self.redis.xrange(answer_key(order.id))
        return str(answer)

    def report(self, run, kind, **fields):
        self.redis.xadd(
            HostKey.OUTBOX.of("h"), {"events": json.dumps([{"is": kind, "attempt": f"{run}/a#1", **fields}])}
        )

    def start(self, run):
        self.hear(1)
        self.redis.hset(HostKey.PHASES.of("h"), f"{run}/a#1", "running ")
        self.redis.sadd(HostKey.RUNNING.of("h"), f"{run}/a#1")
        self.report(run, "running", pid=5)
        self.go()

    def vanish(self, attempt):
        """It leaves the host's keys, and the manager hears nothing."""
        self.redis.hdel(HostKey.PHASES.of("h"), attempt)
        self.redis.hdel(HostKey.JOBS.of("h"), attempt)
        self.redis.srem(HostKey.RUNNING.of("h"), attempt)

    def hear(self, at):
        self.redis.hset(HostKey.AGENT.of("h"), mapping={"heard": at, "format": FORMAT_VERSION})

    def lose(self, run, reason="host_unreachable"):
        self.hear(1)
        self.report(run, "ended", state="lost", reason=reason)
        self.go()

    @property
    def problems(self):
        return {problem.id: problem.message for problem in diagnose(HealthStore(self.cluster.broker).facts()).problems}
