"""The Lua scripts decide as `model.admission` does, on redis-server and on the embedded broker."""

import random
from collections import Counter
from itertools import count

import pytest

from jobnet.broker.agent.session import HostSession
from jobnet.broker.keys import HostKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.decoding import decode_events
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.broker.transport.embedded import embedded_broker
from jobnet.model.admission import HostModel, Limits, empty_loads
from jobnet.model.messages import Attempt, Ended, Waiting, attempt_id
from jobnet.model.states import Reason, State
from tests.support.redis_server import RedisServer

CLASSES = ["", "a", "A", "b"]
STEPS = 70


class Twins:
    """One host in the broker and in the model. Each step does the same to both, as manager, agent or operator."""

    def __init__(self, broker, leader, seed):
        self.broker, self.leader, self.dice, self.name = broker, leader, random.Random(seed), f"host{seed}"
        self.session, self.hosts = HostSession(broker, self.name), HostStore(broker)
        self.model, self.in_file, self.overrides = HostModel(empty_loads({})), {}, {}
        self.numbers, self.sent, self.waiting = count(), {}, set()
        self.last_event, self.expected = {}, {}
        """For each attempt, its latest state or reason: as the outbox says, and as the model does."""
        self.seen = Counter()
        self.restart_agent()
        self.change_file()
        self.from_groups = set()

    def play(self):
        weights = {self.send: 5, self.admit: 5, self.end: 5, self.kill: 2, self.change_file: 1, self.override: 2}
        weights |= {self.drain: 1, self.pause: 1, self.trouble: 1, self.restart_agent: 1, self.reorder: 2}
        for step in self.dice.choices(list(weights), list(weights.values()), k=STEPS):
            step()
            self.compare()
        return self.seen

    def send(self):
        names = self.dice.choices(CLASSES, k=self.dice.randint(1, 6))
        attempts = [Attempt(attempt_id("run", f"job[{next(self.numbers)}]", 1), name, "true") for name in names]
        for attempt in attempts:
            attempt.priority, attempt.from_group = self.some_priority(), self.dice.random() < 0.2
        (commit := Commit()).send(self.name, attempts, keep_ms=1000)
        self.leader.commit(commit)
        self.sent |= {attempt.id: attempt for attempt in attempts}
        self.from_groups |= {attempt.id for attempt in attempts if attempt.from_group}

    def admit(self):
        arrivals = self.session.read({}).arrivals
        turn = self.session.admit([own.entry for own in arrivals], [each for own in arrivals for each in own.attempts])
        started = self.promote()
        for attempt, sent in self.sent.items():
            verdict = self.model.arrive(attempt, sent.class_name, sent.priority, sent.from_group)
            self.expect([attempt], verdict)
            started += [attempt] * (verdict is State.RUNNING)
        self.sent.clear()
        assert [attempt.id for attempt in turn.granted] == started

    def end(self):
        ended = self.some(self.model.running)
        turn = self.report([Ended(attempt, exit_code=0) for attempt in ended])
        for attempt in ended:
            self.model.leave(attempt)
        self.expect(ended, State.SUCCEEDED)
        assert [attempt.id for attempt in turn.granted] == self.promote()

    def kill(self):
        """A running attempt keeps its slot until its agent reports its end."""
        killed = self.some([*self.sent, *sorted(self.waiting), *self.model.running])
        (commit := Commit()).stop(self.name, [Ended(attempt, "killed", Reason.REQUESTED) for attempt in killed])
        self.leader.commit(commit)
        for attempt in killed:
            if attempt not in self.model.running:
                self.sent.pop(attempt, None)
                self.model.leave(attempt)
                self.expect([attempt], Reason.REQUESTED)

    def reorder(self):
        attempts = [*self.some(self.sent), *self.some(sorted(self.waiting)), *self.some(self.model.running)]
        changes = [(attempt, self.some_priority()) for attempt in attempts]
        (commit := Commit()).reorder(self.name, changes)
        self.leader.commit(commit)
        for attempt, priority in changes:
            self.model.reorder(attempt, priority)
            self.seen["reordered"] += attempt in self.waiting
            if attempt in self.sent:
                self.sent[attempt].priority = priority

    def change_file(self):
        before = self.in_file
        self.in_file = {name: self.some_limits() for name in CLASSES if not name or self.dice.random() < 0.8}
        self.overrides = {
            (name, kind): value
            for (name, kind), value in self.overrides.items()
            if name in self.in_file and getattr(self.in_file[name], kind) == getattr(before[name], kind)
        }
        assert not self.session.configure(self.in_file).granted
        self.configure_model()
        self.end()

    def override(self):
        name, limits = self.dice.choice(CLASSES), self.some_limits()
        assert self.hosts.override(self.name, name, limits) == (name in self.in_file)
        for kind, value in limits._asdict().items():
            if limits == Limits():
                self.overrides.pop((name, kind), None)
            elif value is not None and name in self.in_file:
                self.overrides[name, kind] = value
        self.configure_model()

    def drain(self):
        self.model.drained = self.dice.random() < 0.4
        self.hosts.set_drained(self.name, self.model.drained)

    def pause(self):
        self.model.paused = self.dice.random() < 0.4
        self.broker.call("HSET", HostKey.AGENT.of(self.name), "paused", int(self.model.paused))

    def trouble(self):
        """Some slot holders could not be started. The trouble that caused that may be over already."""
        self.model.in_trouble = self.dice.random() < 0.4
        unstarted = [
            attempt for attempt in self.some(self.model.running) if self.model.running[attempt] in self.in_file
        ]
        turn = self.report([*map(Waiting, unstarted)])
        for attempt in reversed(unstarted):
            (self.model.leave if attempt in self.from_groups else self.model.give_slot_back)(attempt)
            self.expect([attempt], Reason.HANDED_BACK if attempt in self.from_groups else State.WAITING)
        self.seen["given back"] += len(unstarted)
        assert [attempt.id for attempt in turn.granted] == self.promote()

    def report(self, events):
        return self.session.report(events, trouble="Its disk is full." * self.model.in_trouble)

    def restart_agent(self):
        self.session.attach("one state folder", "an agent", self.model.running)

    def configure_model(self):
        limits = dict(self.in_file)
        for (name, kind), value in self.overrides.items():
            limits[name] = limits[name]._replace(**{kind: value})
        orphans = self.model.configure(limits)
        self.seen["class removed"] += len(orphans)
        self.expect(orphans, Reason.UNKNOWN_CLASS)

    def promote(self):
        self.expect(started := self.model.promote(), State.RUNNING)
        self.seen["promoted"] += len(started)
        return started

    def expect(self, attempts, outcome):
        self.expected |= dict.fromkeys(attempts, outcome)
        self.waiting = self.waiting | set(attempts) if outcome is State.WAITING else self.waiting - set(attempts)
        self.seen[outcome] += len(attempts)

    def compare(self):
        self.read_outbox()
        assert self.last_event == self.expected
        status = self.hosts.describe(self.name)
        assert {"": status.own_load, **status.classes} == self.model.loads
        assert bool(status.trouble) == self.model.in_trouble
        live = {attempt: outcome for attempt, outcome in self.expected.items() if outcome in ("waiting", "running")}
        phases = {attempt: phase for piece in self.session.phases() for attempt, phase in piece.items()}
        assert phases == live | dict.fromkeys(self.sent, "sent")
        assert self.broker.call("HLEN", HostKey.JOBS.of(self.name)) == len(phases)

    def read_outbox(self):
        entries = self.leader.read([self.name], 0).outboxes.get(self.name, [])
        for event in (event for entry in entries for event in decode_events(entry)[0]):
            outcome = event.reason or State.SUCCEEDED if isinstance(event, Ended) else type(event).__name__.lower()
            self.last_event[event.attempt] = outcome
        if entries:
            (commit := Commit()).handled(HostKey.OUTBOX.of(self.name), [entry for entry, _ in entries])
            self.leader.commit(commit)

    def some(self, attempts):
        return self.dice.sample(list(attempts), min(len(attempts), self.dice.randint(0, 3)))

    def some_priority(self):
        return self.dice.choice([0, 0, 0, -100, -1, 1, 100])

    def some_limits(self):
        return Limits(*self.dice.choices([None, None, 0, 1, 2, 3, 5], k=2))


@pytest.fixture(params=["redis-server", "embedded"])
def broker_and_hosts(request, folder):
    """A broker, and how many hosts to play on it. The embedded one is slower."""
    if request.param == "embedded":
        with embedded_broker(folder) as url:
            yield Broker(Address.parse(url)), 12
    else:
        server = RedisServer(folder, settings={"appendonly": "no"}).start()
        yield Broker(Address.parse(server.url)), 80
        server.kill()


def test_the_scripts_agree_with_the_model(broker_and_hosts):
    broker, hosts = broker_and_hosts
    (leader := Leader(broker, "manager")).claim()

    seen = sum((Twins(broker, leader, seed).play() for seed in range(hosts)), Counter())

    refusals = {"unknown_class", "class_waiting_full", "host_waiting_full", "handed_back"}
    moves = {"promoted", "class removed", "given back", "reordered"}
    assert set(seen) == {"running", "waiting", "succeeded", "requested", *moves, *refusals}
    broker.close()


def test_attempts_that_waited_before_there_were_priorities_keep_their_order(cluster):
    (leader := Leader(cluster.broker, "manager")).claim()
    (session := HostSession(cluster.broker, "h")).attach("one state folder", "an agent", {})
    session.configure({"": Limits(0)})
    priorities = {"given back": 0, "older": 0, "newer": 0, "low": -1, "plain": 0, "high": 1}
    attempts = [Attempt(name, "", "true", priority=priority) for name, priority in priorities.items()]
    (commit := Commit()).send("h", attempts, keep_ms=1000)
    leader.commit(commit)
    session.admit([], list(priorities))
    cluster.redis.client.zadd(f"{HostKey.WAITING.of('h')}:", {"given back": -3, "older": 1, "newer": 2})

    session.configure({"": Limits(9)})

    assert [attempt.id for attempt in session.report().granted] == ["high", *list(priorities)[:3], "plain", "low"]
