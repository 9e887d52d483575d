"""A real cluster for one test: redis-server, and the installed `jobnet` and `jobnet-agent` commands."""

import json
import subprocess
from contextlib import suppress
from itertools import count

import psutil

from jobnet import Client
from jobnet.broker.keys import PREFIX, HostKey, Key
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from tests.support import by_server
from tests.support.processes import BIN, Service, clean_environment
from tests.support.redis_server import RedisServer
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.witness import Witness


class Agent(Service):
    def __init__(self, cluster, host, config, state_dir, prefix, env):
        self.host, self.state_dir = host, state_dir
        self.config_file = cluster.folder / f"{state_dir.name}.json"
        self.configure(config)
        options = ["--host", host, "--config", self.config_file, "--state-dir", state_dir]
        log = cluster.folder / f"{state_dir.name}.log"
        super().__init__([*prefix, BIN / "jobnet-agent", *options], log, cluster.env | env, cluster.folder)

    def configure(self, config):
        self.config_file.write_text(json.dumps(config or {}))

    def start(self, wait=True):
        served = self.log.count("Serving host")
        super().start()
        if wait:
            eventually(lambda: self.log.count("Serving host") > served or not self.is_alive)
            assert self.is_alive, self.log
        return self

    @property
    def keeper(self):
        children = psutil.Process(self.pid).children
        [keeper] = eventually(lambda: [child for child in children() if "jobnet_agent.keeper" in child.cmdline()])
        return keeper


class Cluster:
    def __init__(self, folder, redis=None, **redis_options):
        """`redis` is a running broker of another kind, such as a `Trio`."""
        self.folder = folder
        self.redis = redis or RedisServer(folder / "redis", **redis_options).start()
        self.url = self.redis.url
        self.client = Client(self.url, by=by_server.name())
        self.broker = Broker(Address.parse(self.url), hides_breaks=True)  # For what no client shows or does.
        self.witness = Witness(folder / "witness")
        self.services = []
        self.archives = False
        """Whether its managers have the default archive. Its worker would cost every test a second of CPU."""
        self._numbers = count()
        by_server.register(self)

    @property
    def env(self):
        """CLUSTER_FOLDER marks every process of this cluster, its jobs included."""
        return {"JOBNET_BROKER": self.url, "CLUSTER_FOLDER": str(self.folder), "XDG_STATE_HOME": str(self.folder)}

    def start(self, hosts=None, *manager_options, config=None):
        """A manager and an agent for each host's configuration. The first host is the local one."""
        hosts = hosts or {"agent1": {}}
        self.manager = self.start_manager("--host", next(iter(hosts)), *manager_options, config=config, wait=False)
        self.agents = {host: self.start_agent(host, own, wait=False) for host, own in hosts.items()}
        eventually(lambda: "Leading" in self.manager.log or not self.manager.is_alive)
        eventually(lambda: all("Serving host" in agent.log or not agent.is_alive for agent in self.agents.values()))
        for service in self.services:
            assert service.is_alive, service.log
        return self

    def start_manager(self, *options, config=None, wait=True, prefix=(), env=None):
        if not (self.archives or isinstance(config, str) or {"--config", "--cluster"} & {*options}):
            config = {"archive": "none"} | (config or {})
        if config:
            options = [*options, "--config", self.write(config, "manager")]
        log = self.folder / f"manager-{next(self._numbers)}.log"
        manager = Service([*prefix, BIN / "jobnet", "manager", *options], log, self.env | (env or {}), self.folder)
        self.services.append(manager.start())
        if wait:
            eventually(lambda: "Leading" in manager.log or "Standing by" in manager.log or not manager.is_alive)
        return manager

    def start_agent(self, host, config=None, *, state_dir=None, wait=True, prefix=(), env=None):
        """`prefix` goes before the command, and must `exec` it."""
        agent = Agent(self, host, config, state_dir or self.folder / host, prefix, env or {})
        self.services.append(agent)
        return agent.start(wait)

    def write(self, content, stem="jobnet"):
        """A file of YAML text, or of a dict as JSON."""
        is_text = isinstance(content, str)
        folder = self.folder / f"files-{next(self._numbers)}"
        folder.mkdir()
        path = folder / f"{stem}.{'yaml' if is_text else 'json'}"
        path.write_text(content if is_text else json.dumps(content))
        return path

    def submit(self, jobs, **root):
        return self.client.submit(self.write({"jobs": jobs, **root}))

    def submit_gated(self, copies, exec_agent="", gate="gate"):
        """Jobs `job[1]`… that run until `witness.open(gate)`."""
        job = {"for_each": f"1..{copies}", "exec_agent": exec_agent, "command": self.witness.command(gate)}
        return self.submit({"job": job})

    def wait(self, run):
        return self.client.wait(run, timeout=2 * PATIENCE_S)

    def states(self, run):
        return {job.path: job.state for job in self.client.status(run).jobs}

    def await_state(self, run, path, state):
        eventually(lambda: self.client.status(run).job(path).state == state)
        return self.client.status(run).job(path)

    def await_counts(self, run, **counts):
        """Until the run has exactly these numbers of jobs in these states."""
        eventually(lambda: self.client.summary(run).counts == counts)

    def jobnet(self, *arguments, env=None, text=True):
        done = subprocess.run(
            [BIN / "jobnet", *map(str, arguments)],
            capture_output=True,
            text=text,
            env=clean_environment(**by_server.environment(arguments, self.env | (env or {}))),
            cwd=self.folder,
            timeout=2 * PATIENCE_S,
        )
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    def check_books(self):
        """Slot holders are the attempts placed as running, and no key or entry is left without an owner."""
        redis = self.redis.client
        for host in map(bytes.decode, redis.smembers(Key.HOSTS)):
            with redis.pipeline() as atomic:
                atomic.hgetall(HostKey.PHASES.of(host)).smembers(HostKey.RUNNING.of(host))
                places, holders, jobs = atomic.hkeys(HostKey.JOBS.of(host)).execute()
            assert holders == {attempt for attempt, place in places.items() if place.startswith(b"running")}
            assert set(jobs) <= set(places)
        for key in redis.scan_iter(f"{PREFIX}run:*", count=1000):
            with redis.pipeline() as atomic:
                owned, ttl = atomic.hexists(Key.RUNS, key.split(b":")[2]).ttl(key).execute()
            assert owned or ttl != -1, key

    def check(self):
        """What must hold after every test."""
        assert not self.witness.started_twice()
        for log in [*(service.log for service in self.services), *map(_read, self.folder.glob("*/keeper.log"))]:
            assert "Traceback" not in log, log
        if self.redis.is_alive:
            self.redis.thaw()
            self.check_books()

    def close(self):
        for service in [*self.services, self.redis]:
            service.kill()
        for process in self.leftovers():
            with suppress(psutil.Error):
                process.kill()
        self.witness.open()
        self.client.close()
        self.broker.close()
        by_server.stop(self)

    def leftovers(self):
        """Its keepers and jobs, which outlive their agents by design."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("CLUSTER_FOLDER") == str(self.folder):
                    found.append(process)
        return found


def _read(path):
    return path.read_text(errors="replace")
