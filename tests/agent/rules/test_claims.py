"""What a host tells of its journal after lost writes, and when it sees that there were any."""

import time
from contextlib import closing

import pytest

from jobnet.broker.agent.session import HostSession
from jobnet.broker.keys import HostKey
from jobnet.model.claims import MOST_CLAIMS
from jobnet.model.messages import Ended, Running
from jobnet_agent.rules.claims import pages_since
from jobnet_agent.service.open_folder import OpenFolder
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import EndRecord, Journal


@pytest.fixture
def journal(folder):
    with closing(OpenFolder(StateFolder(folder), "host", "an agent")) as opened:
        yield opened


def write_ends(folder, run, jobs, turn):
    ends = [EndRecord(Ended(f"{run}/job[{n}]#1", exit_code=0), time.time(), "boot", 0) for n in range(jobs)]
    with closing(Journal(StateFolder(folder).journal)) as writer:
        writer.write({}, {}, ends, turn, {run: f"origin of {run}"})


def test_pages_are_bounded_and_have_each_attempt_since_the_turn_once(journal, folder):
    write_ends(folder, "old", 3, turn=5)
    write_ends(folder, "large", 4500, turn=10)
    write_ends(folder, "small", 1, turn=11)

    pages = list(pages_since(journal, 10, ["small/job[0]#1", "small/unjournalled#1"]))

    claims = [claim for page in pages for run in page for claim in run.claims]
    assert len(claims) == len({claim.attempt for claim in claims}) == 4502
    assert claims[-1] == Running("small/unjournalled#1")
    assert max(sum(len(run.claims) for run in page) for page in pages) <= MOST_CLAIMS
    assert {run.origin for page in pages for run in page if run.run == "large"} == {"origin of large"}


def attach(cluster, journalled):
    """As an agent that has just started."""
    (session := HostSession(cluster.broker, "host")).attach("folder", "an agent", {}, journalled)
    session.report()
    return session


def test_a_loss_is_found_once_a_journal_that_could_not_be_read_can_be(cluster):
    turn = attach(cluster, 0).confirmed_turn
    assert attach(cluster, turn).went_back_to is None
    cluster.redis.client.hset(HostKey.AGENT.of("host"), "turn", turn - 1)

    assert attach(cluster, None).went_back_to is None

    assert attach(cluster, turn).went_back_to == turn - 1
    assert attach(cluster, turn).went_back_to == turn - 1  # Until a manager has read its claims.
