"""`jobnet up`: redis-server, a manager and agents, on one data folder that keeps their state."""

import fcntl
import os
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from jobnet.broker.preflight import DURABLE
from jobnet.broker.transport.address import BROKER_FOLDER, SOCKET_NAME, socket_url
from jobnet.client import Client
from jobnet.command_line import stop_by_interrupt
from jobnet.errors import BrokerUnfit, InputError
from jobnet.log import log
from jobnet_manager.processes import Service, await_ready, signal_all, stop_together
from jobnet_manager.tools.local.services import ClusterServices

ServePage = Callable[[str], AbstractContextManager[tuple[Service, str]]]
"""Given the broker's URL, starts the web page, and gives its process and the words that announce it."""
_LONGEST_SOCKET_PATH = 107
_REDIS_SETTINGS = DURABLE | {
    "port": "0",
    "unixsocket": SOCKET_NAME,
    "unixsocketperm": "700",
    "aclfile": "users.acl",
    "save": '""',
    "logfile": "redis.log",
    "loglevel": "warning",
}


def serve_cluster(
    cluster: Path | None, data: Path, serve_page: ServePage | None, on_ready: Callable[[str, list[str], str], None]
) -> None:
    """Run until stopped. `on_ready` gets the broker's URL, the hosts, and the words that announce the page."""
    data, url = data.absolute(), socket_url(data / BROKER_FOLDER)
    services = ClusterServices(cluster, url, data.joinpath)
    redis = _redis_server(data / BROKER_FOLDER)
    stop_by_interrupt()
    signal.signal(signal.SIGHUP, lambda number, _: signal_all(services.agents, number))
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        _take_folder(data, stack)
        client = stack.enter_context(Client(url))
        stack.callback(stop_together, [redis])
        redis.log = stack.enter_context((data / BROKER_FOLDER / "redis.log").open("ab"))
        redis.start()
        await_ready([redis], lambda: client.hosts() is not None)
        stack.callback(stop_together, services.all)
        for service in services.all:
            service.start()
        await_ready([redis, *services.all], lambda: services.are_serving(client))
        web, announcement = stack.enter_context(serve_page(url)) if serve_page else (None, "")
        on_ready(url, services.hosts, announcement)
        _supervise([redis, *services.all, *filter(None, [web])], data / BROKER_FOLDER)


def _redis_server(folder: Path) -> Service:
    if not (program := shutil.which("redis-server")):
        raise BrokerUnfit(
            "`jobnet up` needs redis-server 7.0 or later, and there is none on PATH. Install it "
            "(apt-get install redis-server), or use `jobnet try` for a cluster that keeps nothing."
        )
    if len(os.fsencode(folder / SOCKET_NAME)) > _LONGEST_SOCKET_PATH:
        raise InputError(f"{folder / SOCKET_NAME} is too long for a socket. Pass a shorter --data.")
    return Service("broker", [program, folder / "redis.conf"], cwd=folder)


def _take_folder(data: Path, stack: ExitStack) -> None:
    """Two brokers on one folder would ruin its files."""
    folder = data / BROKER_FOLDER
    try:
        data.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        fcntl.flock(stack.enter_context((data / "up.lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder / "users.acl").touch()
        (folder / "redis.conf").write_text("".join(f"{name} {value}\n" for name, value in _REDIS_SETTINGS.items()))
    except BlockingIOError:
        raise InputError(f"Another `jobnet up` is using {data}. Stop it, or pass another --data.") from None
    except OSError as error:
        raise InputError(f"Cannot use {data} for the cluster's data: {error.strerror}.") from None


def _supervise(services: list[Service], folder: Path) -> None:
    while True:
        time.sleep(1)
        for service in services:
            if service.exit_status is not None:
                why = "" if shutil.disk_usage(folder).free else f" The disk of {folder} is full: make room there."
                log.warning(
                    "The %s stopped with status %s.%s Starting it again.", service.name, service.exit_status, why
                )
                service.start()
