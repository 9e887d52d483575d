"""The cluster under test: three agents, two managers and a broker, each reaching it by a wire of its own."""

import shutil
import threading
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from jobnet.broker.keys import HostKey, Key, RunKey, host_prefix
from jobnet.model.messages import split_attempt_id
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.output_files import read_output
from tests.support.cluster import Cluster
from tests.system.faults.chaos.evidence import Attempt, CodeWitness, Restore, given_up_on, read_reports
from tests.system.faults.chaos.jobnets import HOSTS, MAX_OUTPUT, RESOURCES
from tests.system.faults.chaos.wire import Wire

MANAGERS = ("manager1", "manager2")
SHORT_HOST_TIMEOUT_S = 1
_LASTING = (HostKey.AGENT, HostKey.CONFIGURED, HostKey.RUNS)
_SIZE = {b"hash": "HLEN", b"set": "SCARD", b"zset": "ZCARD", b"stream": "XLEN"}


class Rig(Cluster):
    def __init__(self, folder):
        # Frequent rewrites keep its restarts short, and some are killed halfway.
        super().__init__(folder, password="chaos-password", settings={"auto-aof-rewrite-min-size": "8mb"})
        self.codes = CodeWitness(folder / "sightings")
        self.wires = {name: Wire(self.redis) for name in (*HOSTS, *MANAGERS, "operator")}
        self.processes = {"redis": self.redis}
        self.suffering = defaultdict(threading.Lock)
        """By victim: held by the one fault or trouble that has it."""
        self.demands = {}
        """By a jobnet's name, which is also its key."""
        self.acknowledged, self.restores, self.unrecorded = set(), [], set()
        self.is_closing = False
        """Tells troubles to wait for nothing more."""
        self._saved_tails = None

    def start_all(self, gives_up):
        options = "--host", next(iter(HOSTS)), "--host-timeout", f"{SHORT_HOST_TIMEOUT_S}s" if gives_up else "1h"
        for name in MANAGERS:
            self.processes[name] = self.start_manager(*options, config={"resources": RESOURCES}, env=self._env(name))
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

    def copy_broker(self):
        """Returns what the copy holds."""
        self._pause_writes()
        self.redis.client.save()
        contents = read_reports(self.client)
        self.redis.client.client_unpause()
        return contents

    def restore_broker(self, copied_runs, copied_reports):
        self._pause_writes()
        runs, reports = read_reports(self.client)
        holders = self.slot_holders()
        self.redis.kill()
        begun = self.codes.catch_up().started | holders
        starts = {a for a in begun if all(record.state in ("sent", "waiting") for record in copied_reports.get(a, ()))}
        forgotten = {run: summary for run, summary in runs.items() if run not in copied_runs}
        sends = starts - copied_reports.keys()
        self.restores.append(Restore(len(self.codes.sightings), forgotten, starts, sends, given_up_on(reports)))
        shutil.rmtree(self.redis.folder / "appendonlydir")
        (self.redis.folder / "dump.rdb").rename(self.redis.folder / "appendonly.aof")
        self.redis.start()

    def _pause_writes(self):
        self.redis.client.client_pause(3_600_000, all=False)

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
        found = (pair for run in runs for pair in self.redis.client.hgetall(RunKey.TAILS.of(run)).items())
        return {_attempt(stored): tail.decode() for stored, tail in found}

    def still_held(self):
        """The keys that should be empty once every run has ended and every lost job is settled."""
        redis, keys = self.redis.client, [Key.REQUESTS, Key.RUNS_OPEN]
        for host in HOSTS:
            lasting = {key.of(host) for key in _LASTING}
            keys += {key.decode() for key in redis.keys(f"{host_prefix(host)}*")} - lasting
        sizes = {key: redis.execute_command(_SIZE.get(redis.type(key), "EXISTS"), key) for key in keys}
        return [f"{key} holds {size}" for key, size in sizes.items() if size]

    def tracebacks(self):
        logs = [*self.folder.glob("*.log"), *self.folder.glob("*/keeper.log")]
        return [f"{log} has a traceback" for log in logs if b"Traceback" in log.read_bytes()]

    def close(self):
        super().close()
        for wire in self.wires.values():
            wire.close()


def _attempt(stored):
    return Attempt(*split_attempt_id(stored.decode()))
