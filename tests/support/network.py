"""Machines on a private network, each a network namespace, which a test can cut off and heal.

A namespace has no name and no link to the real network. It is held by a process that reads a pipe from
the test, so tests cannot collide, and even one that is killed leaves no link or firewall rule behind.
"""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

needs_root = pytest.mark.skipif(
    os.geteuid() != 0 and os.environ.get("CI") != "true", reason="only root can make network namespaces"
)

_CUT = """
table inet cut {
  chain input { type filter hook input priority 0; iifname "eth0" drop; }
  chain output { type filter hook output priority 0; oifname "eth0" drop; }
}
"""


def _set_network(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


class Namespace:
    def __init__(self):
        self._holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo made; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"made\n"
        self.pid = self._holder.pid
        self.prefix = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        """Goes before a command to run it here. It execs, so the command keeps the process id."""

    def run(self, *command, stdin=None):
        """The command's output. It must succeed."""
        done = subprocess.run([*self.prefix, *map(str, command)], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def entered(self):
        """Puts this thread here, with the threads and processes that it starts."""
        with Path("/proc/thread-self/ns/net").open() as home, Path(f"/proc/{self.pid}/ns/net").open() as here:
            _set_network(here)
            try:
                yield
            finally:
                _set_network(home)

    def ip(self, *commands):
        self.run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))

    def close(self):
        self._holder.communicate()


class Machine(Namespace):
    def __init__(self, address):
        super().__init__()
        self.address = address

    def cut_off(self):
        """Packets vanish both ways, so connections hang instead of closing."""
        self.run("nft", "--file", "-", stdin=_CUT)

    def heal(self):
        self.run("nft", "flush", "ruleset")


class Network:
    """Use it in a `with`, and mark the test `needs_root`."""

    def __init__(self):
        self._switch = Namespace()
        self._switch.ip("link add name switch up type bridge")
        self._machines = []

    def add_machine(self):
        number = len(self._machines) + 1
        machine = Machine(f"192.0.2.{number}")
        self._machines.append(machine)
        self._switch.ip(f"link add name port{number} up master switch type veth peer name eth0 netns {machine.pid}")
        machine.ip(f"address add {machine.address}/24 dev eth0", "link set dev eth0 up", "link set dev lo up")
        return machine

    def move_broker(self, redis):
        """Restarts a `RedisServer` that has a password on a new machine, and gives its URL on this network.

        Its socket still serves the test and any process outside the network, whatever is cut off.
        """
        machine = self.add_machine()
        redis.stop()
        redis.command = [*machine.prefix, *redis.command, "--bind", machine.address, "--port", "6379"]
        redis.start()
        return f"redis://:{redis.password}@{machine.address}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for namespace in [*self._machines, self._switch]:
            namespace.close()
