"""The agent's rules against the broker's real scripts. The test plays the manager, the keeper, the journal and time."""

import pytest

from jobnet.broker.agent.session import HostSession, Stale
from jobnet.broker.keys import HostKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.leader import Leader, decode_events
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.files.agent_file import AgentFile
from jobnet.model.messages import HEARTBEAT_MS, Attempt, Ended, Running
from jobnet.model.states import Reason
from jobnet_agent.link.messages import Checkpoint, End, Recall, Spawn, Status, Stop
from jobnet_agent.rules.attachment import STALE_GRANT_MS, Attachment
from jobnet_agent.rules.keeper_view import KeeperView
from tests.support.redis_server import RedisServer

A, B, C = (Attempt(f"run/{name}#1", command="true") for name in "abc")
FILE = Attempt("run/file#1", wait_file="/in/orders.csv")


class Files(set):
    def watch(self, attempt):
        self.add(attempt.id)

    forget = set.discard


class HostModel:
    """A host with one slot and one waiting place."""

    def __init__(self, broker):
        self.broker, self.leader = broker, Leader(broker, "manager")
        self.leader.claim()
        self.now_ms, self.ms_per_look = 0, 0
        self.journal, self.files, self._told = set(), Files(), []
        self.session, self.keeper = HostSession(broker, "host"), KeeperView(self._told.extend)
        self.attach()

    def attach(self, identity="state folder"):
        self.session.attach(identity, "an agent", self.keeper.running)
        self.rules = Attachment(self.session, self.keeper, self.files, self.journal.intersection, self._look_at_clock)
        self.rules.configure(AgentFile(max_running=1, max_waiting=1, users=["batch"]))
        self.positions = self.rules.reconcile()

    def restart(self, identity="state folder"):
        """A new agent and keeper, which have only the journal."""
        self.session.leave()
        self._told.clear()
        self.session, self.keeper = HostSession(self.broker, "host"), KeeperView(self._told.extend)
        self.attach(identity)

    def step(self):
        delivery = self.session.read(self.positions)
        self.positions |= {stops.stream: stops.entry for stops in delivery.stops}
        self.rules.step(delivery)

    def send(self, *attempts):
        (commit := Commit()).send("host", attempts, keep_ms=1000)
        self.leader.commit(commit)

    def kill(self, attempt):
        (commit := Commit()).stop("host", [killed(attempt)])
        self.leader.commit(commit)

    def told(self):
        """What the keeper has been sent since the last look."""
        told, self._told[:] = self._told[:], []
        return told

    def events(self):
        entries = self.leader.read(["host"], 0).outboxes.get("host", [])
        return [event for entry in entries for event in decode_events(entry)]

    def turns(self):
        return int(self.broker.call("HGET", HostKey.AGENT.of("host"), "turn"))

    def _look_at_clock(self):
        self.now_ms += self.ms_per_look
        return self.now_ms


def killed(attempt):
    return Ended(attempt.id, "killed", Reason.REQUESTED)


@pytest.fixture
def host(folder):
    server = RedisServer(folder, settings={"appendonly": "no"}).start()
    broker = Broker(Address.parse(server.url))
    try:
        yield HostModel(broker)
    finally:
        broker.close()
        server.kill()


def test_arrivals_run_or_wait_and_a_refusal_goes_to_the_journal(host):
    host.send(A, B, C)
    host.step()
    stop, spawn = host.told()
    assert (type(stop), stop.ended.attempt, stop.ended.reason) == (Stop, C.id, Reason.HOST_WAITING_FULL)
    assert spawn == Spawn(A)

    host.keeper.hear(Status(Ended(A.id, exit_code=0)))
    host.step()
    assert host.told() == [Spawn(B)]
    assert host.keeper.running == {B.id: ""}


def test_an_end_frees_its_slot_before_arrivals_are_decided(host):
    host.send(A)
    host.step()
    host.keeper.hear(Status(Ended(A.id, exit_code=0)))
    host.send(B, C)
    host.step()
    assert host.told() == [Spawn(A), Spawn(B)]


def test_an_arrival_that_the_journal_knows_is_recalled_and_takes_no_slot(host):
    host.journal.add(A.id)
    host.send(A, B)
    host.step()
    assert host.told() == [Recall(A.id), Spawn(B)]


def test_only_listed_users_may_run_jobs(host):
    as_root, as_batch = Attempt(A.id, user="root"), Attempt(B.id, user="batch")
    host.send(as_root, as_batch)
    host.step()
    [end] = host.told()
    assert (type(end), end.ended.attempt, end.ended.state) == (End, A.id, "failed_to_start")

    host.keeper.hear(Status(end.ended))
    host.step()
    assert host.told() == [Spawn(as_batch)]


def test_an_idle_agent_takes_one_turn_for_each_heartbeat(host):
    host.step()
    turns = host.turns()
    host.now_ms += HEARTBEAT_MS - 1
    host.step()
    assert (host.rules.idle_ms(), host.turns()) == (1, turns)

    host.now_ms += 1
    host.step()
    assert (host.rules.idle_ms(), host.turns()) == (HEARTBEAT_MS, turns + 1)


def test_an_end_is_reported_with_its_age(host):
    host.send(A)
    host.step()
    host.keeper.hear(Status(Ended(A.id, exit_code=3), ended_ms=200))
    host.now_ms = 5000
    host.step()
    assert host.events() == [Running(A.id), Ended(A.id, exit_code=3, ago_ms=4800)]


def test_a_grant_that_comes_after_a_freeze_starts_only_after_attaching_again(host):
    host.send(A)
    host.ms_per_look = STALE_GRANT_MS + 1
    with pytest.raises(Stale):
        host.step()
    assert host.told() == []

    host.attach()
    assert host.told() == [Spawn(A)]


def test_a_stop_stays_in_the_broker_until_the_keeper_has_journalled_it(host):
    host.send(A)
    host.step()
    host.kill(A)
    host.now_ms += HEARTBEAT_MS
    host.step()
    _, stop, checkpoint = host.told()
    assert (stop, type(checkpoint)) == (Stop(killed(A)), Checkpoint)
    assert host.session.read({}).stops

    host.keeper.hear(checkpoint)
    host.step()
    assert not host.session.read({}).stops


def test_a_file_wait_holds_no_slot_and_ends_when_its_file_arrives(host):
    host.send(FILE, A)
    host.step()
    assert (host.files, host.told()) == ({FILE.id}, [Spawn(A)])

    host.rules.step(files_arrived=[FILE.id])
    assert host.told() == [End(Ended(FILE.id))]


def test_a_killed_file_wait_is_no_longer_watched(host):
    host.send(FILE)
    host.step()
    host.kill(FILE)
    host.step()
    assert not host.files
    assert host.told()[0] == Stop(killed(FILE))


@pytest.mark.parametrize(("journal", "expected"), [([], Spawn(A)), ([A.id], Recall(A.id))])
def test_a_new_agent_starts_a_slot_holder_only_if_the_journal_lacks_it(host, journal, expected):
    host.send(A)
    host.step()
    host.journal.update(journal)
    host.restart()
    assert host.told() == [expected]


def test_a_kill_from_while_the_agent_was_away_reaches_the_keeper_first(host):
    host.send(A)
    host.step()
    host.kill(A)
    host.restart()
    assert [type(message) for message in host.told()] == [Stop, Checkpoint, Spawn]


def test_a_slot_holder_from_another_state_folder_is_lost_and_not_started(host):
    host.send(A)
    host.step()
    host.restart("a new state folder")
    [end] = host.told()
    assert (type(end), end.ended.attempt, end.ended.state) == (End, A.id, "lost")
