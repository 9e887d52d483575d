"""A host that has been taken over writes what it likes to its own keys. No one else may suffer."""

import json

import pytest
from typer.testing import CliRunner

from jobnet.broker.keys import HostKey
from jobnet_manager.ui.cli import app
from tests.support.logins import connect, login
from tests.support.waiting import eventually

KEYS = [
    *(key.of("rogue") for key in HostKey),
    *(f"{key.of('rogue')}:one" for key in (HostKey.RUNNING, HostKey.WAITING)),
]
OUTBOX, AGENT = HostKey.OUTBOX.of("rogue"), HostKey.AGENT.of("rogue")
LAST_ID = f"{2**64 - 1}-{2**64 - 1}"
NUMBERS = ["-1", "0", "0.5", "1e300", "nan", "9" * 17, "9" * 5000, b"\xff\x00"]
TEXT = b"\x1b[2J\xff\x00[/bold]\n"


def every_key(*command):
    return lambda attempts: [step for key in KEYS for step in [("DEL", key), (command[0], key, *command[1:])]]


def in_outbox(*values):
    return [("XADD", OUTBOX, "*", "events", value) for value in values]


def events(*objects):
    return in_outbox(*(json.dumps([one]) for one in objects))


def not_events(attempts):
    return in_outbox(
        "", "{", "null", "{}", "[[]]", "[null]", TEXT, "[" * 100_000, '[{"is":"ended","attempt":"\\ud800"}]'
    )


def events_for_no_attempt(attempts):
    run = attempts[0].partition("/")[0]
    ids = ["", "/", "#", "/#1", f"{run}/#1", f"{run}/job#1", f"{run}/job[0]#1", f"{run}/job[²]#1", f"{run}/job[1]/x#1"]
    ids += [f"{run}/job[1]#{number}" for number in ("-1", "0", "9" * 30, "9" * 5000)] + [f"{run}/job[{'9' * 5000}]#1"]
    return events(*({"is": kind, "attempt": id_, "pid": 1} for id_ in ids for kind in ("running", "ended")))


def absurd_results(attempts):
    load = dict.fromkeys(["max_running", "max_waiting", "running", "waiting"], -(10**40))
    results = [
        {},
        {"exit_code": 10**30},
        {"exit_code": 0, "ago_ms": 10**12, "ran_ms": 10**12},
        {"exit_code": 0, "outputs": {"VALUE": "\0", "PATH": "/tmp"}},
        {"exit_code": 0, "outputs": {"VALUE": "x" * 1_000_000}},
        {"exit_code": 1, "tail": "G1sySv8A", "detail": "\x1b[2J[/bold]\n"},
        {"state": "failed_to_start"},
        {"state": "failed_to_start", "reason": "class_waiting_full"},
        {"state": "failed_to_start", "reason": "host_waiting_full", "load": load},
        {"state": "lost", "reason": "timeout"},
        {"state": "killed", "reason": "class_running_full"},
        {"state": "succeeded"},
    ]
    ends = [{"is": "ended", "attempt": attempt, **result} for attempt, result in zip(attempts, results, strict=False)]
    return events(*ends, *ends, *({"is": "waiting", "attempt": attempt} for attempt in attempts))


def results_from_the_ends_of_time(attempts):
    ends = [{"is": "ended", "attempt": attempt, "exit_code": 0, "ran_ms": 10**12} for attempt in attempts]
    entries = [
        ("XADD", OUTBOX, id_, "events", json.dumps([end])) for id_, end in zip(["0-1", LAST_ID], ends, strict=False)
    ]
    return [("DEL", OUTBOX), *entries]


def absurd_places(attempts):
    places = [b"", b"running", b"running " + TEXT, b"waiting one", b"waiting " + TEXT, b"bogus one", TEXT]
    return [
        *events(*({"is": "waiting", "attempt": attempt} for attempt in attempts)),
        *(("HSET", HostKey.PHASES.of("rogue"), *pair) for pair in zip(attempts, places, strict=False)),
        *(("SADD", key, TEXT, "", "x/y#z") for key in KEYS if ":running" in key or key.endswith("queues")),
    ]


def absurd_numbers(value):
    def commands(attempts):
        limits = [
            part for kind in ("running", "waiting") for name in ("", "one") for part in (f"max_{kind} {name}", value)
        ]
        return [
            ("HSET", AGENT, "holder", TEXT, "drained", value, "undrained_at", value, "keep", value),
            ("HSET", HostKey.CONFIGURED.of("rogue"), *limits),
            ("HSET", HostKey.OVERRIDES.of("rogue"), TEXT, value, b"max_running " + TEXT, value),
            ("SADD", HostKey.RUNNING.of("rogue"), "x"),
        ]

    return commands


def absurd_pulse(value):
    return lambda attempts: [("HSET", AGENT, "heard", value)]


GARBAGE = {
    "hashes": every_key("HSET", TEXT, TEXT),
    "sets": every_key("SADD", TEXT),
    "sorted sets": every_key("ZADD", "inf", TEXT),
    "streams": every_key("XADD", "*", TEXT, TEXT),
    "exhausted streams": every_key("XADD", LAST_ID, TEXT, TEXT),
    "not events": not_events,
    "events for no attempt": events_for_no_attempt,
    "absurd results": absurd_results,
    "results from the ends of time": results_from_the_ends_of_time,
    "absurd places": absurd_places,
    **{f"limits of {value[:20]!r}": absurd_numbers(value) for value in NUMBERS},
    **{f"heard at {value[:20]!r}": absurd_pulse(value) for value in NUMBERS},
}


class Rogue:
    def __init__(self, cluster):
        self.cluster, self.redis = cluster, connect(login(cluster, "rogue"))

    def write(self, commands):
        with self.redis.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            pipeline.execute()

    def reset(self):
        """To a host whose agent has just been heard from."""
        now = self.cluster.broker.time()
        limits = ("HSET", HostKey.CONFIGURED.of("rogue"), "max_running ", 9, "max_running one", 9)
        self.write([("DEL", *KEYS), ("HSET", AGENT, "identity", "x", "heard", now), limits])

    def receive_jobs(self):
        job = {"for_each": "1..14", "exec_agent": "rogue!one", "command": "true", "outputs": "VALUE"}
        run = self.cluster.submit({"job": job, "next": {"after": "job", "when": "always", "command": "true"}})
        self.cluster.await_state(run, "job[14]", "sent")
        return run, [f"{run}/job[{number}]#1" for number in range(1, 15)]


@pytest.fixture
def rogue(cluster):
    rogue = Rogue(cluster)
    yield rogue
    rogue.redis.delete(*KEYS)


def test_garbage_stops_neither_the_manager_nor_another_host_nor_a_command_or_page(cluster, rogue, ask, web, subtests):
    cluster.start({"honest": {}})
    for kind, garbage in GARBAGE.items():
        with subtests.test(kind):
            rogue.reset()
            run, attempts = rogue.receive_jobs()
            # Each step may clear the garbage that it meets, so each gets its own.
            for command in (["hosts"], ["hosts", "--json"], ["status", run], ["why", run, "job[4]"], ["runs"]):
                rogue.write(garbage(attempts))
                assert ("honest" if command[0] == "hosts" else "job") in ask(*command)
            for path in ("/hosts", "/metrics", f"/runs/{run}"):
                rogue.write(garbage(attempts))
                assert web.get(path).status_code == 200
            rogue.write(garbage(attempts))
            both = cluster.submit({host: {"exec_agent": host, "command": "true"} for host in ("rogue", "honest")})
            cluster.await_state(both, "honest", "succeeded")
            rogue.write(garbage(attempts))
            ask("kill", run)
            assert cluster.wait(cluster.submit({"job": {"command": "true"}})).state == "succeeded"
            ask("status", run, "--json")
            ask("history", run)
        assert cluster.manager.is_alive
    assert "Waiting for it" not in cluster.manager.log


@pytest.fixture
def ask(cluster):
    """Runs a command in this process, as hundreds are needed."""

    def ask(*arguments):
        done = CliRunner().invoke(app, [*arguments, "--broker", cluster.url], catch_exceptions=False)
        assert done.exit_code == 0
        assert "\x1b" not in done.output
        return done.output

    return ask


def test_garbage_does_not_keep_the_manager_from_giving_up_on_silent_hosts(cluster, rogue):
    cluster.start_manager("--host-timeout", "1s")
    for kind in ("sets", "exhausted streams"):
        run = cluster.submit({host: {"exec_agent": host, "command": "true"} for host in ("rogue", "absent")})
        eventually(lambda run=run: cluster.states(run)["rogue"] != "pending")
        rogue.write(GARBAGE[kind]([]))
        assert cluster.wait(run).job("absent").reason == "host_unreachable"


def test_a_host_cannot_speak_for_another_hosts_attempts(cluster, rogue):
    cluster.start({"honest": {"max_running": 1}})
    jobs = {name: {"command": cluster.witness.command("gate"), "outputs": "VALUE"} for name in ("runs", "waits")}
    jobs |= {"later": {"after": ["runs", "waits"], "command": 'test -z "$VALUE"'}}
    run = cluster.submit(jobs | {"own": {"exec_agent": "rogue", "command": "true"}})
    cluster.await_counts(run, running=1, waiting=1, pending=1, sent=1)

    def forge(**result):
        for kind, fields in (("running", {"pid": 1}), ("ended", result)):
            rogue.write(events(*({"is": kind, "attempt": f"{run}/{path}#1", **fields} for path in [*jobs, "own"])))
        eventually(lambda: not rogue.redis.xlen(OUTBOX))

    forge(exit_code=0, outputs={"VALUE": "forged"})
    assert cluster.states(run) == {"runs": "running", "waits": "waiting", "later": "pending", "own": "succeeded"}
    cluster.witness.open("gate")
    status = cluster.wait(run)
    assert status.state == "succeeded"
    forge(exit_code=9, pid=1)
    assert cluster.client.status(run) == status
