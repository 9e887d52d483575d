"""The agent's rules against the broker's real scripts. The test plays the manager, the keeper, the journal and time."""

import pytest

from jobnet.broker.agent.session import HostSession, Stale
from jobnet.broker.keys import HostKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.decoding import decode_events
from jobnet.broker.manager.leader import Leader
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.files.agent_file import AgentFile
from jobnet.model.messages import HEARTBEAT_MS, Attempt, Ended, Running, Waiting
from jobnet.model.states import Reason
from jobnet_agent.link.messages import (
    Checkpoint,
    Configure,
    End,
    Hello,
    Ping,
    Position,
    Recall,
    Spawn,
    Status,
    Stop,
    Trouble,
    Unstarted,
)
from jobnet_agent.rules.attachment import STALE_GRANT_MS, Attachment
from jobnet_agent.rules.books import COMPARE_MS
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.rules.keeper_view import PING_MS, STUCK_MS, KeeperView
from tests.support.redis_server import RedisServer

A, B, C = (Attempt(f"run/{name}#1", command="true") for name in "abc")
FILE = Attempt("run/file#1", wait_file="/in/orders.csv")


class Files(set):
    def watch(self, attempt):
        self.add(attempt.id)

    forget = set.discard


class Journal(set):
    trouble = ""
    known = set.intersection

    def runs_since(self, turn):
        return []


class HostModel:
    """A host with one slot and one waiting place."""

    def __init__(self, broker):
        self.broker, self.leader = broker, Leader(broker, "manager")
        self.leader.claim()
        self.now_ms, self.ms_per_look, self.keeper_is_stuck = 0, 0, False
        self.journal, self.files, self._told = Journal(), Files(), []
        self.session, self.keeper = HostSession(broker, "host"), KeeperView(self._tell_keeper)
        self.attach()

    def attach(self, identity="state folder"):
        self.keeper.hear(Hello(self.keeper.running))
        self.session.attach(identity, "an agent", self.keeper.running)
        self.rules = Attachment(self.session, self.keeper, self.files, self.journal, self._look_at_clock)
        self.rules.configure(HostConfig(AgentFile(max_running=1, max_waiting=1).limits(), ["batch"], None))
        self.positions = self.rules.reconcile()

    def restart(self, identity="state folder"):
        """A new agent and keeper, which have only the journal."""
        self.session.leave()
        self._told.clear()
        self.session, self.keeper = HostSession(self.broker, "host"), KeeperView(self._tell_keeper)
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
        """What the keeper has been sent about attempts since the last look."""
        told, self._told[:] = self._told[:], []
        return [message for message in told if not isinstance(message, Ping | Configure | Position)]

    def events(self):
        entries = self.leader.read(["host"], 0).outboxes.get("host", [])
        return [event for entry in entries for event in decode_events(entry)[0]]

    def status(self):
        return HostStore(self.broker).describe("host")

    def let_pass(self, ms):
        self.now_ms += ms
        self.step()

    def turns(self):
        return int(self.broker.call("HGET", HostKey.AGENT.of("host"), "turn"))

    def _tell_keeper(self, messages):
        self._told += messages
        if Ping() in messages and not self.keeper_is_stuck:
            self.keeper.hear(Ping())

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
    as_root, as_batch = Attempt(A.id, command="true", user="root"), Attempt(B.id, command="true", user="batch")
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
    _, stop, _, checkpoint = host.told()
    assert (stop, type(checkpoint)) == (Stop(killed(A)), Checkpoint)
    assert host.session.read({}).stops

    host.keeper.hear(checkpoint)
    host.step()
    assert not host.session.read({}).stops


def test_a_file_wait_holds_no_slot_and_ends_when_its_file_arrives(host):
    host.send(FILE, A)
    host.step()
    assert (host.files, host.told()) == ({FILE.id}, [Spawn(A)])

    host.rules.step(waits_ended=[Ended(FILE.id)])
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
    assert [type(message) for message in host.told()] == [Stop, Recall, Checkpoint, Spawn]


def test_a_slot_holder_from_another_state_folder_is_lost_and_not_started(host):
    host.send(A)
    host.step()
    host.restart("a new state folder")
    [end] = host.told()
    assert (type(end), end.ended.attempt, end.ended.state) == (End, A.id, "lost")


def test_a_start_that_cannot_be_journalled_waits_ahead_of_the_rest(host):
    host.send(A, B)
    host.step()
    host.keeper.hear(Trouble("Its disk is full."))
    host.keeper.hear(Unstarted(A.id))
    host.step()
    assert host.events()[-1] == Waiting(A.id)
    assert (host.status().trouble, host.status().running, host.status().waiting) == ("Its disk is full.", 0, 2)

    host.keeper.hear(Trouble(""))
    host.let_pass(HEARTBEAT_MS)
    assert (host.told(), host.status().trouble) == ([Spawn(A), Spawn(A)], None)


def test_a_keeper_that_does_not_answer_is_trouble_until_it_does(host):
    host.keeper_is_stuck = True
    host.let_pass(PING_MS)
    host.now_ms += STUCK_MS
    host.send(A)
    host.step()
    assert "keeper does not answer" in host.status().trouble and host.told() == []

    host.keeper.hear(Ping())
    host.let_pass(HEARTBEAT_MS)
    assert (host.told(), host.status().trouble) == ([Spawn(A)], None)


def test_a_slot_holder_is_not_started_on_the_word_of_a_journal_that_cannot_be_read(host):
    host.send(A)
    host.step()
    host.journal.trouble = "Its journal is damaged."
    host.restart()
    assert host.told() == [Recall(A.id)]


def test_what_a_host_says_of_itself_is_cut_short_and_made_printable(host):
    host.session.report(trouble="\x1b[2J" + "x" * 100_000, warning="two\nlines")
    assert host.status().trouble.startswith("\\x1b[2Jxxx") and len(host.status().trouble) == 1000
    assert host.status().warning == "two\\nlines"


def test_a_host_whose_last_agent_stored_no_format_must_be_upgraded(host):
    host.broker.call("HDEL", HostKey.AGENT.of("host"), "format")
    assert "upgrade its agent" in host.status().trouble


def test_a_host_shows_as_online_only_once_its_limits_can_be_changed(host):
    hosts, session = HostStore(host.broker), HostSession(host.broker, "new")
    for shown_before in (None, False):
        session.attach("state folder", "an agent", {})
        assert ((status := hosts.describe("new")) and status.online) is shown_before
        session.configure(AgentFile().limits())
        assert hosts.describe("new").online
        session.leave()


def test_large_outputs_are_reported_a_few_at_a_time(host):
    ends = [Ended(f"run/job[{n}]#1", exit_code=0, outputs={"OUT": "x" * 1_000_000}) for n in range(5)]
    for ended in ends:
        host.keeper.hear(Status(ended))
    for reported in range(1, 6):
        host.step()
        assert host.events() == ends[:reported]


def test_the_events_of_one_turn_go_out_in_entries_of_a_bounded_size(host):
    host.send(*(Attempt(f"run/{'x' * 1000}[{n}]#1", command="true") for n in range(1000)))
    host.step()
    entries = host.leader.read(["host"], 0).outboxes["host"]
    assert len(host.events()) == 1000 and max(len(events) for _, events in entries) < 300_000


def test_an_attempt_whose_inbox_entry_is_gone_is_admitted(host):
    host.step()
    host.send(A)
    host.broker.call("DEL", HostKey.INBOX.of("host"))
    host.let_pass(COMPARE_MS)
    host.step()
    assert host.told() == [Spawn(A)]


def test_an_end_that_the_broker_missed_is_asked_for_again(host):
    host.send(A)
    host.step()
    host.journal.add(A.id)
    host.keeper.hear(Status(Ended(A.id, exit_code=0)))
    host.keeper.take_news(0)
    with pytest.raises(Stale):
        for _ in range(3):
            host.let_pass(COMPARE_MS)
    host.attach()
    assert host.told() == [Spawn(A), Recall(A.id)]


def test_a_running_job_whose_slot_is_gone_gets_it_back(host):
    host.send(A)
    host.step()
    host.broker.call("DEL", HostKey.PHASES.of("host"), HostKey.RUNNING.of("host"))
    with pytest.raises(Stale):
        for _ in range(3):
            host.let_pass(COMPARE_MS)
    host.attach()
    assert host.status().running == 1


def test_books_that_agree_change_nothing(host):
    host.send(A, B, FILE)
    for _ in range(4):
        host.let_pass(COMPARE_MS)
    assert host.told() == [Spawn(A)]


def test_attaching_hands_back_what_a_group_had_offered(host):
    host.send(Attempt(A.id, command="true", from_group=True), B)

    host.restart()

    assert host.told() == [End(Ended(A.id, "failed_to_start", Reason.HANDED_BACK))]


def test_a_group_s_attempt_whose_start_cannot_be_journalled_is_handed_back_and_never_waits(host):
    host.send(Attempt(A.id, command="true", from_group=True))
    host.step()

    host.keeper.hear(Trouble("Its disk is full."))
    host.keeper.hear(Unstarted(A.id))
    host.step()

    assert (host.events()[-1], host.status().waiting) == (Ended(A.id, "failed_to_start", Reason.HANDED_BACK), 0)


def test_a_host_that_sees_lost_writes_gives_back_an_unused_slot_and_grants_none(host):
    host.send(A)
    host.step()
    host.told()
    host.keeper.running.clear()  # Its keeper died before the start.
    host.broker.call("HINCRBY", HostKey.AGENT.of("host"), "turn", -1)

    host.attach()
    host.step()

    assert not host.told()
    assert host.session.phases_of([A.id]) == {A.id: "waiting"}
