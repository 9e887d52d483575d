"""The process that keeps a host's watches. The agent has one only while some schedule watches on its host.

A look at a dead mount can keep a process from ending, and a large folder takes time and memory. Neither is the agent's.
"""

import json
import os
import select
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from msgspec.structs import replace

from jobnet.broker.agent.watches import store_reports, watches_of
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet.model.watches import REPORT_MS, WatchReport
from jobnet_agent.service.environment import host_environment

_ASK_S, _REPORT_S = 2, 0.5


def supervise_forever(broker: Broker, host: str) -> NoReturn:
    """For a thread of the agent. The process ends when its input is closed, here or by the agent's end."""
    process = None
    while True:
        with suppress(BrokerError):  # The agent's loop reports the outage.
            if process and process.poll() is not None:
                if process.returncode:
                    log.warning("The process that watches for files died (status %d).", process.returncode)
                process = None
            if not process and watches_of(broker, host):
                process = _start(broker.address, host)
        time.sleep(_ASK_S)


def _start(address: Address, host: str) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, env=host_environment(), start_new_session=True)
    assert process.stdin
    process.stdin.write(json.dumps([address.url, host]).encode() + b"\n")  # Not in its arguments, which all can read.
    return process


def _serve(address: Address, host: str) -> None:
    """Returns when the host has no watch left, or its agent is gone."""
    from jobnet_agent.service.watcher import Watcher

    broker, watchers = Broker(address), dict[str, Watcher]()
    stored, stored_at = dict[str, WatchReport](), 0
    while True:
        with suppress(BrokerError):
            wanted = {watch.schedule: watch for watch in watches_of(broker, host)}
            for name in [name for name, watcher in watchers.items() if wanted.get(name) != watcher.watch]:
                watchers.pop(name).stopped.set()
                stored.pop(name, None)
            if not wanted:
                return
            for name in wanted.keys() - watchers.keys():
                log.info("Watching %s for schedule %s.", wanted[name].glob, name)
                watchers[name] = watcher = Watcher(Broker(address), wanted[name])
                threading.Thread(target=watcher.run, daemon=True).start()
            reports = {name: report for name, watcher in watchers.items() if (report := watcher.report())}
            _log_trouble(reports, stored)
            now, is_news, stored = broker.time(), reports != stored, reports
            if is_news or abs(now - stored_at) >= REPORT_MS:
                store_reports(broker, host, {name: replace(report, at=now) for name, report in reports.items()})
                stored_at = now
        if select.select([sys.stdin], [], [], _REPORT_S)[0]:
            return


def _log_trouble(reports: dict[str, WatchReport], before: dict[str, WatchReport]) -> None:
    for name, report in reports.items():
        if report.trouble != before.get(name, WatchReport()).trouble:
            log.warning("Schedule %s: %s", name, report.trouble or "Its files can be seen again.")


if __name__ == "__main__":
    from jobnet.command_line import log_to_stderr

    url, own_host = json.loads(sys.stdin.readline())
    log_to_stderr(own_host)
    _serve(Address.parse(url), own_host)
    os._exit(0)  # Its threads are in the middle of their work, of which nothing needs finishing.
