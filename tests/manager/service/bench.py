"""The parts of a term on a real broker, with the time passed in."""

from datetime import date
from unittest.mock import patch

from jobnet.broker.keys import schedule_key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.transport.connection import Broker
from jobnet.client.schedules import Schedules
from jobnet.files.manager_file import ManagerFile
from jobnet.model.deploys import Definition, Deploy
from jobnet.model.messages import Order
from jobnet_manager.service.clock import Clock
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.options import Options
from jobnet_manager.service.schedules.ticker import Ticker
from jobnet_manager.service.storing import store
from tests.support.operations import unguarded
from tests.support.rules import jobnet, ms

DAILY = "cron: 0 6 * * *, timezone: UTC"
CONFIG = {"channels": {"ops": "json://localhost"}, "notify": {"channel": "ops"}}


def on(day):
    return date.fromisoformat(f"2027-{day}")


class Bench:
    def __init__(self, cluster):
        self.client, self.redis, self.schedules = cluster.client, cluster.redis.client, Schedules(cluster.client)
        self.broker = cluster.broker
        self.options = Options(ManagerFile.model_validate(CONFIG), "here", "agent1", 300_000, 10**9)
        self.leader = Leader(self.broker, "test")
        self.restart()

    def restart(self):
        self.leader.claim()
        self.context = Context(self.broker, self.leader, self.options, Clock())
        self.engine, self.ticker = self.context.engine, Ticker(self.context, Loader(self.context))

    def add(self, schedule, at, more=""):
        self.deploy(jobnet(schedule, more), at)

    def deploy(self, loaded, at):
        self.at(at, lambda: self.client.operations.deploys.deploy(Deploy([Definition(loaded.plan, loaded.rule)])))

    def at(self, time, change):
        """Make an operator's change as if the broker's clock showed this time."""
        before = self.redis.hgetall(key := schedule_key("nightly"))
        with patch.object(Broker, "time", lambda _: ms(time)):
            result = change()
        for field, value in self.redis.hgetall(key).items():
            if field.endswith((b"_at", b"_since")) and value != before.get(field):
                self.redis.hset(key, field, ms(time))
        return result

    def decide(self, time):
        self.engine.set_time(now := ms(time))
        self.ticker.fire(commit := Commit(), now)
        store(self.engine.advance(), commit, 10**9)
        return commit

    def fire(self, *times):
        for time in times:
            while commit := self.decide(time):
                self.leader.commit(commit)

    def run(self, time, day, **options):
        """`schedule run`. A day is like 01-31, of 2027."""
        return self.at(time, lambda: self.client.operations.dates.run("nightly", on(day), **options))

    def ask(self, time, action, day, *path):
        order = Order(f"nightly@{on(day)}", action, path)
        return self.at(time, lambda: unguarded(self.client.operations.dates).change_ahead(order))

    def record(self, day):
        return DateStore(self.broker).get("nightly", on(day))

    @property
    def dates(self):
        return sorted(run.date[5:] for run in self.client.runs(limit=None))

    @property
    def misses(self):
        return [(miss.date[5:], miss.reason) for miss in reversed(self.schedules.get("nightly").misses)]

    @property
    def notices(self):
        return NoticeStore(self.broker).after("0", 0)
