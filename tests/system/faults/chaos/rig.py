"""The cluster under test: three agents, two managers and a broker, each reaching it by a wire of its own."""

import socket
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from jobnet.broker.keys import HostKey, Key, RunKey, WatchKey, host_prefix
from jobnet.model.messages import split_attempt_id
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.output_files import read_output
from tests.support.cluster import Cluster
from tests.support.redis_server import RedisServer
from tests.support.sentinel import Trio
from tests.system.faults.chaos.evidence import Attempt, CodeWitness
from tests.system.faults.chaos.failovers import DOWN_AFTER_S, kill_primary
from tests.system.faults.chaos.jobnets import GROUPS, HOSTS, LOCAL_HOST, MAX_OUTPUT, ON_FILE, RESOURCES
from tests.system.faults.chaos.wire import Wire

MANAGERS = ("manager1", "manager2")
SHORT_HOST_TIMEOUT_S = 1
_LASTING = (HostKey.AGENT, HostKey.CONFIGURED, HostKey.RUNS, *WatchKey)
_SIZE = {b"hash": "HLEN", b"set": "SCARD", b"zset": "ZCARD", b"stream": "XLEN"}


class Rig(Cluster):
    def __init__(self, folder, mode):
        # Frequent rewrites keep its restarts short, and some are killed halfway.
        settings = {"auto-aof-rewrite-min-size": "8mb"}
        self._reservations = []
        if mode == "sentinel":
            redis = Trio(folder / "redis", down_after_ms=DOWN_AFTER_S * 1000, settings=settings)
            self._reservations = [_reserve(server.port) for server in redis.sentinels]
            for node in redis.nodes:  # A port that is being listened on cannot be reserved.
                node.kill()
                self._reservations.append(_reserve(node.port))
        else:
            redis = RedisServer(folder / "redis", password="chaos-password", settings=settings)
        super().__init__(folder, redis)
        self.mode, self.archives = mode, mode == "harsh"  # Each new leader starts a worker for it, which is dear.
        self.codes = CodeWitness(folder / "sightings")
        self.wires = {name: Wire(self.redis) for name in (*HOSTS, *MANAGERS, "operator")}
        self.processes = {} if mode == "sentinel" else {"redis": self.redis}
        self.suffering = defaultdict(threading.Lock)
        """By victim: held by the one fault or trouble that has it."""
        self.demands = {}
        """By a jobnet's name, which is also its key."""
        self.acknowledged, self.restores, self.unrecorded = set(), [], set()
        self.restore_steps = 0
        """It is odd from just before a copy is made until it has been put back."""
        self.failovers = 0
        self.is_closing = False
        """Tells troubles to wait for nothing more."""
        self._saved_tails = None

    def start_all(self):
        self.redis.start()
        timeout = f"{SHORT_HOST_TIMEOUT_S}s" if self.mode == "harsh" else "1h"
        options, config = ("--host", LOCAL_HOST, "--host-timeout", timeout), {"resources": RESOURCES}
        for name in MANAGERS:
            self.processes[name] = self.start_manager(*options, config=config | {"groups": GROUPS}, env=self._env(name))
        for host, config in HOSTS.items():
            self.processes[host] = self.start_agent(host, config | {"max_output": MAX_OUTPUT}, env=self._env(host))

    def _env(self, name):
        return {"JOBNET_BROKER": self.wires[name].url}

    @contextmanager
    def holding(self, *victims):
        with ExitStack() as held:
            for victim in sorted(victims):
                held.enter_context(self.suffering[victim])
            yield

    def slot_holders(self, hosts=HOSTS):
        return set(map(_attempt, self.broker.call("SUNION", *(HostKey.RUNNING.of(host) for host in hosts))))

    def keepers(self, host):
        """Those of earlier agents too. A job that is being spawned looks like its keeper, and is left out."""
        found = {}
        for process in self.leftovers():
            with suppress(psutil.Error):
                if {"jobnet_agent.keeper", str(self.processes[host].state_dir)} <= set(process.cmdline()):
                    found[process.pid] = process, process.ppid()
        return [process for process, parent in found.values() if parent not in found]

    def crash_broker(self):
        if self.mode == "sentinel":
            kill_primary(self)
        else:
            self.redis.kill()
            self.redis.start()

    def save_tails(self):
        """Before the broker is filled, and drops them."""
        self._saved_tails = (self._saved_tails or {}) | self._stored_tails(run.id for run in self.client.runs())

    def tails(self, runs, reports):
        if self._saved_tails is None:
            return self._stored_tails(runs)
        tails = self._saved_tails | self._stored_tails(runs)
        for attempt in reports.keys() - tails.keys():
            if self.client.operations.output.tail_was_dropped(*attempt):
                tails[attempt] = self._tail_on_host(reports[attempt][-1].host, attempt)
        return tails

    def _tail_on_host(self, host, attempt):
        for folder in self.folder.glob(f"{host}*/"):  # Also those that were moved aside.
            with suppress(FileNotFoundError):
                return read_output(StateFolder(folder).output(str(attempt)), -1000, 1000).data.decode()
        return None

    def output_bytes(self, host, run):
        files = Path(StateFolder(self.processes[host].state_dir).run_output(run)).rglob("*")
        return sum(file.stat().st_size for file in files if file.is_file())

    def _stored_tails(self, runs):
        redis = self.redis.client
        found = (pair for run in runs for pair in redis.hgetall(RunKey.TAILS.of(run)).items())
        return {_attempt(stored): tail.decode() for stored, tail in found}

    def still_held(self):
        """The keys that should be empty once every run has ended and every lost job is settled."""
        redis, keys = self.redis.client, [Key.REQUESTS, Key.RUNS_OPEN]
        for host in HOSTS:
            lasting = {*(key.of(host) for key in _LASTING), WatchKey.FILES.of(host, ON_FILE)}
            keys += {key.decode() for key in redis.keys(f"{host_prefix(host)}*")} - lasting
        sizes = {key: redis.execute_command(_SIZE.get(redis.type(key), "EXISTS"), key) for key in keys}
        return [f"{key} holds {size}" for key, size in sizes.items() if size]

    def tracebacks(self):
        logs = [*self.folder.glob("*.log"), *self.folder.glob("*/keeper.log")]
        return [f"{log} has a traceback" for log in logs if b"Traceback" in log.read_bytes()]

    def close(self):
        super().close()
        for own in (*self.wires.values(), *self._reservations):
            own.close()


def _reserve(port):
    """Its server can still listen on it, but nobody who asks for a free port is given it while that server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder


def _attempt(stored):
    return Attempt(*split_attempt_id(stored.decode()))
