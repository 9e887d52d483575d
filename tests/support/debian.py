"""A machine that follows the manual's commands as they are written there, with stand-ins for what it lacks."""

import re
import shlex
import subprocess
import sys
from tempfile import mkdtemp

from tests.support.containers import with_mounts
from tests.support.processes import BIN, CHECKOUT, Service, clean_environment
from tests.support.waiting import eventually

_STAND_INS = f"set -eo pipefail; PATH={BIN}:$PATH; apt-get() {{ :; }}"
_DEBIANS_UNITS = {
    "redis-server": "redis-server /etc/redis/redis.conf",
    "redis-sentinel": "redis-server /etc/redis/sentinel.conf --sentinel",
}


def settings(unit):
    found = {}
    for name, value in re.findall(r"^(\w+)=(.*)$", (CHECKOUT / f"deploy/{unit}.service").read_text(), re.MULTILINE):
        found.setdefault(name, []).append(value.replace("%d", "/etc/jobnet"))
    return found


class Debian:
    """It has its own network, and its own view of system folders."""

    def __init__(self, machine, folder, name="host1"):
        self.machine, self.folder, self.name, self.services = machine, folder, name, {}
        self.neighbours = []
        """Those that `ssh` reaches by address. Any other name stands for this machine."""
        (folder / "scratch").mkdir()
        empty = ["/etc/jobnet", "/var/lib/jobnet", "/var/lib/redis", "/run/redis"]
        mounts = [(sys.prefix, "/opt/jobnet", "ro"), *((mkdtemp(dir=folder), target, "rw") for target in empty)]
        own = with_mounts(folder / "scratch", mounts, private=("/etc", "/var", "/opt", "/home"))
        command = [
            *machine.prefix,
            *own,
            "unshare",
            "--uts",
            "sh",
            "-c",
            f"hostname {name} && echo up && exec sleep 3600",
        ]
        self._holder = Service(command, folder / "holder.log").start()
        eventually(lambda: self._holder.log)
        assert self._holder.log == "up\n"
        self._enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--uts", f"--wdns={CHECKOUT}"]
        self.shell("sed -i /^jobnet:/d /etc/passwd /etc/group")

    def shell(self, script):
        env = clean_environment(HOME=str(self.folder), JOBNET_BROKER_FILE="/etc/jobnet/admin.url")
        ways = "".join(
            f'{other.machine.address}) {shlex.join(other._enter)} "${{@:2}}";; ' for other in self.neighbours
        )
        stand_ins = f'{_STAND_INS}; THIS={self.machine.address}; ssh() {{ case $1 in {ways} *) "${{@:2}}";; esac; }}\n'
        done = subprocess.run([*self._enter, "bash", "-c", stand_ins + script], env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    def follow(self, heading, page="install.md", adapt=lambda script: script):
        section = (CHECKOUT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        script = adapt("".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)))
        assert script
        for piece in re.split(r"^(?:ssh host1 )?(systemctl .*)$", script, flags=re.MULTILINE):
            if piece.startswith("systemctl"):
                self.systemctl(*piece.replace("enable --now", "start").split()[1:])
            else:
                self.shell(piece)

    def systemctl(self, verb, *units):
        for unit in units:
            if verb == "start":
                self.services[unit] = self._service(unit).start()
            elif unit in self.services:
                self.services[unit].stop()
        if (verb, units) == ("start", ("redis-server",)):
            eventually(lambda: "NOAUTH" in self.shell("redis-cli -s /run/redis/redis.sock ping || true"))

    def reboot(self):
        for service in reversed(self.services.values()):
            service.stop()
        for unit in self.services:
            self.systemctl("start", unit)

    def _service(self, unit):
        command, variables = _DEBIANS_UNITS.get(unit), []
        if not command:
            [command], variables = settings(unit)["ExecStart"], settings(unit)["Environment"]
            variables += [self.shell(f"cat {file}").strip() for file in settings(unit).get("EnvironmentFile", [])]
        env = dict(variable.split("=") for variable in variables)
        return Service([*self._enter, *shlex.split(command)], self.folder / f"{unit}.log", env)

    def close(self):
        for service in [*self.services.values(), self._holder]:
            service.kill()

    def show_logs(self):
        """pytest shows them only if the test fails."""
        for unit, service in self.services.items():
            print(f"--- {unit} on {self.name}\n{service.log[-2000:]}")
