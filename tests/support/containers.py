"""A Compose file run without Docker: each service in its own network, mount, host-name and process namespaces.

The installed jobnet stands in for the image, and everything runs as root.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.processes import BIN, CHECKOUT, Service, clean_environment
from tests.support.waiting import eventually


def compose_config(file="docker-compose.yml"):
    """As docker-compose reads it, which fails if the file is not valid."""
    done = subprocess.run(["docker-compose", "--file", file, "config"], cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return yaml.safe_load(done.stdout.replace("$$", "$"))


def http_get(url, token):
    """A command that prints the page, for a network that the test itself is not on."""
    fetch = f"httpx.get({url!r}, headers={{'Authorization': 'Bearer {token}'}}, timeout=60, trust_env=False)"
    return [sys.executable, "-c", f"import httpx; print({fetch}.raise_for_status().text)"]


def with_mounts(scratch, mounts, private=("/etc", "/var/lib")):
    """A prefix for a command whose changes to /run and to the `private` folders never reach the real ones.

    Each of `mounts` is a source, a target inside one of those, and "ro" or "rw".
    """
    steps = [["mount", "-t", "tmpfs", "scratch", scratch], ["mount", "-t", "tmpfs", "run", "/run"]]
    for lower in private:
        upper, work = f"{scratch}{lower}/upper", f"{scratch}{lower}/work"
        steps += [["mkdir", "-p", upper, work]]
        steps += [["mount", "-t", "overlay", "-o", f"lowerdir={lower},upperdir={upper},workdir={work}", "own", lower]]
    for source, target, mode in mounts:
        assert target.startswith(("/run", *private)), target
        steps += [["mkdir", "-p", target]] if Path(source).is_dir() else []
        steps += [["mount", "--bind", "-o", mode, source, target]]
    script = " && ".join(shlex.join(map(str, step)) for step in steps)
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "mounts"]


class Container(Service):
    def __init__(self, name, definition, machine, folder):
        self.definition = definition
        mounts = [(folder / "hosts", "/etc/hosts", "ro")]
        for volume in definition["volumes"]:
            source, target, mode = volume.split(":")
            mounts.append((folder / "volumes" / source, target, mode))  # An absolute source stays as it is.
        hostname = definition.get("hostname", "0123456789ab")
        own = ["unshare", "--uts", "sh", "-c", f'hostname {hostname} && exec "$@"', "name"]
        self._enter = [*machine.prefix, *with_mounts(folder / "scratch", mounts), *own]
        # As in a container, all its processes end with the first.
        processes = ["unshare", "--pid", "--kill-child", "--mount-proc"]
        env = definition["environment"] | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        command = [*self._enter, *processes, *shlex.split(definition["command"])]
        super().__init__(command, folder / f"{name}.log", env, folder)

    def run(self, *command):
        """Like `docker compose exec`."""
        environment = clean_environment(**self.env)
        return subprocess.run([*self._enter, *command], env=environment, capture_output=True, text=True, timeout=60)

    def meets(self, condition):
        if condition == "service_started":
            return True
        if condition == "service_completed_successfully":
            return self.wait() == 0
        kind, test = self.definition["healthcheck"]["test"]
        assert (condition, kind) == ("service_healthy", "CMD-SHELL")
        return eventually(lambda: self.run("sh", "-c", test).returncode == 0)


class Compose(dict):
    """The containers, by service."""

    def __init__(self, network, folder, file="docker-compose.yml"):
        config, self.folder = compose_config(file), folder
        machines = {name: network.add_machine() for name in config["services"]}
        names = "".join(f"{machine.address} {name}\n" for name, machine in machines.items())
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (folder / "scratch").mkdir()
        for volume in config["volumes"]:
            (folder / "volumes" / volume).mkdir(parents=True)
        for name, definition in config["services"].items():
            self[name] = Container(name, definition, machines[name], folder)

    def up(self):
        started = set()

        def start(name):
            if name not in started:
                for other, needs in self[name].definition.get("depends_on", {}).items():
                    start(other)
                    assert self[other].meets(needs["condition"]), self[other].log
                started.add(name)
                if not self[name].is_alive:
                    self[name].start()

        for name in self:
            start(name)

    def down(self):
        for container in self.values():
            container.kill()
