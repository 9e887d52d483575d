"""The disk that holds the broker's append-only file fills, and is cleared."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from jobnet import Client
from jobnet.broker.transport.address import BROKER_FOLDER, socket_url
from jobnet.errors import BrokerAway
from tests.support.network import needs_root
from tests.support.processes import BIN, Service
from tests.support.waiting import eventually
from tests.support.witness import Witness


@pytest.fixture
def up(folder):
    """`jobnet up`, with a small tmpfs that only it sees as the broker's folder."""
    (folder / BROKER_FOLDER).mkdir()
    mount = f'mount -t tmpfs -o size=2m tmpfs {folder / BROKER_FOLDER} && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", mount, "up", BIN / "jobnet", "up", "--no-web", "--data", folder]
    up = Service(command, folder / "up.log").start()
    try:
        eventually(lambda: "Ready" in up.log)
        yield up
    finally:
        up.stop()
        print(up.log)  # Shown only if the test fails.


def end_states(client, runs):
    with suppress(BrokerAway):
        return {client.wait(run, timeout=60).state for run in runs}


@needs_root
def test_the_broker_comes_back_with_space_and_has_all_that_it_acknowledged(up, folder):
    disk, witness = Path(f"/proc/{up.pid}/root{folder}/{BROKER_FOLDER}"), Witness(folder / "witness")
    jobs = {"first": {"command": witness.command("gate")}, "then": {"after": "first", "command": witness.command()}}
    (file := folder / "two.json").write_text(json.dumps({"jobs": jobs}))
    with Client(socket_url(disk)) as client:
        acknowledged = [client.submit(file)]
        witness.await_starts(1)
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(4 * 1024 * 1024))
        with pytest.raises(BrokerAway):
            for _ in range(100):  # The file's last page has room for a few more.
                acknowledged.append(client.submit(file))
        witness.open()
        eventually(lambda: "first" in witness.ended and up.log.count("The broker stopped") >= 3)

        (disk / "ballast").unlink()
        assert eventually(lambda: end_states(client, acknowledged)) == {"succeeded"}
    started = [(start.run, start.path) for start in witness.starts]
    assert all(started.count((run, path)) == 1 for run in acknowledged for path in jobs)
