"""A whole term that meets breaks of the broker. The test plays its two hosts."""

from itertools import count

import msgspec

from jobnet.broker.keys import FORMAT_VERSION, HostKey, Key
from jobnet.broker.manager.leader import Leader
from jobnet.client.schedules import Schedules
from jobnet.model.claims import ClaimsPage, RunClaims
from jobnet.model.messages import Attempt, Ended
from tests.manager.service.stepping import SteppedTerm
from tests.support.harm import back_up, restore

HOUR_MS = 3_600_000
TWO_HOSTS = {"a": {"exec_agent": "h", "command": "true"}, "b": {"exec_agent": "g", "after": "a", "command": "true"}}


class Night(SteppedTerm):
    """Hosts h and g, which the manager has heard."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.client, self.schedules, self._stamps = cluster.client, Schedules(cluster.client), count(1)
        self.redis.sadd(Key.HOSTS, "h", "g")
        self.lead()
        self.beat("h", "g")

    def lead(self, *raising):
        self.fail_over(*raising)
        self.term._watch.begin()
        self.term._recovery.begin()

    def cycle(self):
        self.term._ticker.wake_at = self.term._watch.look_at = 1
        super().cycle()
        self.term._watch.look(self.context.clock.now())

    def beat(self, *hosts):
        for host in hosts:
            heard = self.cluster.broker.time() - 1000 + next(self._stamps)
            self.redis.hset(HostKey.AGENT.of(host), mapping={"heard": heard, "format": FORMAT_VERSION})
        self.go()

    def come_back(self, change):
        change()
        self.leader = Leader(self.cluster.broker, "test")  # It remembers nothing.
        self.redis.hset(Key.LEADER, "until", self.cluster.broker.time())
        self.lead()

    def restart_broker(self):
        self.come_back(lambda: (self.cluster.redis.kill(), self.cluster.redis.start()))

    def restore(self, copy):
        self.come_back(lambda: restore(self.cluster, copy))

    def deploy(self, jobs=TWO_HOSTS):
        self.schedules.add(self.cluster.write({"jobs": jobs}, "nightly"))

    def origin(self, run, host="h"):
        self.go()
        jobs = self.redis.hgetall(HostKey.JOBS.of(host))
        return next(msgspec.json.decode(job, type=Attempt).origin for id, job in jobs.items() if run.encode() in id)

    def claim(self, host, run, origin, *claims):
        page = ClaimsPage("token", [RunClaims(run, origin, list(claims))], is_last=True)
        self.redis.xadd(HostKey.OUTBOX.of(host), {"claims": msgspec.json.encode(page)})
        self.go()

    def tell(self, host, *events):
        self.redis.xadd(HostKey.OUTBOX.of(host), {"events": msgspec.json.encode(events)})
        self.go()

    def forget_a_run(self):
        """Its id and origin. Its first job was sent to h."""
        self.deploy()
        copy = back_up(self.cluster)
        origin = self.origin(run := self.schedules.run("nightly"))
        self.restore(copy)
        return run, origin

    def go_on_without_h(self):
        self.context.is_settling = False
        self.client.resume()
        self.beat("g")

    @property
    def is_paused(self):
        return self.client.health().paused

    @property
    def runs(self):
        return {run.id: run.state for run in self.client.runs()}


def done(run, path, number=1, ago_ms=0):
    return Ended(f"{run}/{path}#{number}", exit_code=0, pid=7, ago_ms=ago_ms)
