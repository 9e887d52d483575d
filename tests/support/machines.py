"""Three machines as docs/sentinel.md sets them up, each with a node, a sentinel, a manager and an agent."""

import re
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil

from jobnet import Client
from tests.support.debian import Debian
from tests.support.network import Network
from tests.support.waiting import eventually

PAGE = "sentinel.md"
UNITS = ("redis-server", "redis-sentinel", "jobnet-manager", "jobnet-agent")


class Server(Debian):
    def crash(self):
        """Every process dies, its jobs too. The others' connections to it are refused, where a cut makes them hang."""
        alive = [psutil.Process(service.pid) for service in self.services.values() if service.is_alive]
        for process in [*alive, *(child for parent in alive for child in parent.children(recursive=True))]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for service in self.services.values():
            service.kill()

    def cut_off(self):
        self.machine.cut_off()

    def switch_over(self):
        self.follow("A planned switchover", PAGE)

    def come_back(self):
        self.machine.heal()
        self.systemctl("start", *(unit for unit in UNITS if not self.services[unit].is_alive))

    def close(self):
        self.crash()
        super().close()


def _without_page_or_archive(script):
    return script.replace(" jobnet-web\n", "\n").replace('"{}"', '"archive: none"')


class Machines(list):
    """The three `Server`s, and a `client` on a fourth machine."""

    def set_up(self, folder):
        for server in self:
            server.neighbours = self
        self[0].follow("1. The certificate and the password", PAGE)
        for step in ("2. The nodes", "3. The sentinels"):
            for server in self:
                server.follow(step, PAGE)
        for server in self:
            server.follow("3. The manager and the web page", adapt=_without_page_or_archive)
            server.follow("4. The agents", adapt=lambda script: script.partition("export ")[0])
        (certificate := folder / "broker.crt").write_text(self[0].shell("cat /etc/jobnet/broker.crt"))
        self.url = (
            self[0].shell("cat /etc/jobnet/admin.url").strip().replace("/etc/jobnet/broker.crt", str(certificate))
        )
        self.client = Client(self.url)
        eventually(lambda: not any(problem.kind == "nodes_missing" for problem in self.client.health().problems))
        for server in self:
            server.follow("4. The managers and the agents", PAGE)
        self.await_health()

    @property
    def primary(self):
        address = eventually(self.client.health).failover.primary
        return next(server for server in self if address == f"{server.machine.address}:6379")

    @property
    def leader(self):
        name = eventually(self.client.manager)
        return next(server for server in self if name.endswith(f" on {server.name}"))

    def cast(self, *, has_primary, leads):
        """A machine with these two roles, or without them. The lead is moved if need be."""
        primary = self.primary
        chosen = next(server for server in self if (server is primary) == has_primary)
        if (self.leader is chosen) != leads:
            stopped = [server for server in self if (server is chosen) != leads]
            for server in stopped:
                server.systemctl("stop", "jobnet-manager")
            eventually(lambda: self.leader not in stopped)
            for server in stopped:
                server.come_back()
            self.await_health()
        return chosen

    def await_health(self):
        """Until all is well, and every sentinel has seen that, so that it is ready for another failover."""

        def is_well():
            health = self.client.health()
            assert (health.problems, health.hosts_online, len(health.standbys)) == ([], 3, 2)
            for server in self:
                flags = re.findall(r"^(?:flags|master-link-status)\n(.*)", _replicas_seen_by(server), re.MULTILINE)
                assert flags == ["slave", "ok"] * 2
            return True

        eventually(is_well)


def _replicas_seen_by(server):
    ask = "redis-cli --tls --cacert /etc/redis/broker.crt -h $THIS -p 26379 SENTINEL REPLICAS jobnet"
    return server.shell(f"sleep 0.3; REDISCLI_AUTH=$(cat /etc/jobnet/password) {ask}")


@contextmanager
def three_machines(folder):
    """While it lasts, the calling thread is on their network."""
    with Network() as network, ExitStack() as stack:
        machines = Machines()
        for name in ("host1", "host2", "host3"):
            (folder / name).mkdir()
            machines.append(stack.enter_context(closing(Server(network.add_machine(), folder / name, name))))
        stack.enter_context(network.add_machine().entered())
        machines.set_up(folder)
        with machines.client:
            yield machines
