"""A broker of three nodes and three sentinels on loopback, with short time-outs.

    cluster = Cluster(folder, redis=Trio(folder / "redis").start())

`tests/support/machines.py` has the same from the shipped configuration, on machines that can be cut off.
"""

import redis

from tests.support.processes import Service, free_port
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually

NAME, PASSWORD, SENTINEL_PASSWORD = "jobnet", "node-s3cret", "sentinel-s3cret"


class Sentinel(Service):
    """It knows the replicas and the other sentinels from the start, which would otherwise take it seconds."""

    def __init__(self, folder, port, lines):
        folder.mkdir()
        self.port, self.socket, self.config_file = port, folder / "sentinel.sock", folder / "sentinel.conf"
        own = [f"port {port}", "bind 127.0.0.1", f"unixsocket {self.socket}", f"dir {folder}"]
        self.config_file.write_text("".join(f"{line}\n" for line in [*own, *lines]))
        super().__init__(["redis-server", self.config_file, "--sentinel"], folder / "sentinel.log")
        self.client = redis.Redis(unix_socket_path=str(self.socket), password=SENTINEL_PASSWORD, protocol=2, retry=None)

    @property
    def opinion(self):
        """What it says of the primary, or None if it does not answer."""
        try:
            return self.client.sentinel_master(NAME) if self.is_alive else None
        except redis.ConnectionError:
            return None


def introductions(number, replicas, sentinels):
    """Lines for the sentinel with this number, as it would write them once it had found the others."""
    return [
        f"sentinel myid {number:040}",
        *(f"sentinel known-replica {NAME} {host} {port}" for host, port in replicas),
        *(
            f"sentinel known-sentinel {NAME} {host} {port} {other:040}"
            for other, (host, port) in enumerate(sentinels)
            if other != number
        ),
    ]


class Replicated:
    """What a `Cluster` needs of its broker, for a class that has `nodes`, `sentinels` and a `url`."""

    @property
    def primary(self):
        """By the word of the newest sentinel that is alive. Thaw a frozen one first."""
        said = [sentinel.opinion for sentinel in self.sentinels]
        newest = max(filter(None, said), key=lambda state: state["config-epoch"])
        return next(node for node in self.nodes if node.endpoint == (newest["ip"], newest["port"]))

    @property
    def replicas(self):
        primary = self.primary
        return [node for node in self.nodes if node is not primary]

    @property
    def client(self):
        """For looking behind jobnet's back."""
        return self.primary.client

    @property
    def is_alive(self):
        return any(sentinel.is_alive for sentinel in self.sentinels) and self.primary.is_alive

    def await_whole(self):
        """Until one primary has two replicas, and every sentinel has seen that, so that it can fail over."""
        eventually(self._is_whole)
        return self

    def await_failover(self, old):
        eventually(lambda: self.primary is not old)
        return self.primary

    def thaw(self):
        for server in [*self.nodes, *self.sentinels]:
            if server.is_alive:
                server.thaw()

    def kill(self):
        for server in [*self.sentinels, *self.nodes]:
            server.kill()

    def _is_whole(self):
        for sentinel in self.sentinels:
            primary = sentinel.opinion
            assert primary
            assert (primary["flags"], primary["num-other-sentinels"]) == ("master", 2)
            replicas = sentinel.client.sentinel_slaves(NAME)
            assert [(own["flags"], own["master-link-status"]) for own in replicas] == [("slave", "ok")] * 2
        return self.client.info("replication")["connected_slaves"] == 2


class Trio(Replicated):
    """`settings` add to each node's redis.conf. Nodes and sentinels can be killed, frozen and started again.

    A sentinel may take a second to connect to a new primary, so with `down_after_ms` near that it fails over twice.
    """

    def __init__(self, folder, *, down_after_ms=2000, settings=None):
        folder.mkdir(exist_ok=True)
        shared = {"masterauth": PASSWORD, "repl-diskless-sync-delay": 0} | (settings or {})
        self.folder, self.nodes = folder, []
        for number in range(3):
            follows = {"replicaof": f"127.0.0.1 {self.nodes[0].port}"} if number else {}
            node = RedisServer(folder / f"node{number}", tcp=True, password=PASSWORD, settings=shared | follows)
            node.endpoint = ("127.0.0.1", node.port)
            self.nodes.append(node.start())  # At once, so that no other takes its port.
        endpoints = [("127.0.0.1", port) for port in _free_ports(3)]
        watching = [
            f"requirepass {SENTINEL_PASSWORD}",
            f"sentinel monitor {NAME} 127.0.0.1 {self.nodes[0].port} 2",
            f"sentinel auth-pass {NAME} {PASSWORD}",
            f"sentinel down-after-milliseconds {NAME} {down_after_ms}",
            f"sentinel failover-timeout {NAME} 3000",
        ]
        replicas = [node.endpoint for node in self.nodes[1:]]
        self.sentinels = [
            Sentinel(folder / f"sentinel{number}", port, [*watching, *introductions(number, replicas, endpoints)])
            for number, (_, port) in enumerate(endpoints)
        ]
        hosts = ",".join(f"{host}:{port}" for host, port in endpoints)
        self.url = f"redis+sentinel://:{PASSWORD}@{hosts}/{NAME}?sentinel_password={SENTINEL_PASSWORD}"

    def start(self):
        """Starts whatever is not running, and waits until all is well."""
        for node in self.nodes:
            if not node.is_alive:
                node.start()
        if not any(sentinel.process for sentinel in self.sentinels):
            await_replication(self.nodes[0])
        for sentinel in self.sentinels:
            if not sentinel.is_alive:
                sentinel.start()
        return self.await_whole()


def await_replication(primary):
    """A sentinel looks at the replicas only every 10 s, so its first look should find them ready."""
    eventually(lambda: primary.client.publish("ready", "") == 0 and primary.client.wait(2, 100) == 2)


def _free_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return ports
