"""Python environments in a test's folder, into which jobnet is installed as a user would."""

import re
import shlex
import subprocess
import sys
import venv

from tests.support.processes import CHECKOUT, Service, clean_environment
from tests.support.waiting import eventually

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=clean_environment(**env or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def empty_environment(folder):
    """Returns the folder of its programs. It has no package, not even pip."""
    venv.create(folder, symlinks=True)
    return folder / "bin"


def borrowing_environment(folder):
    """An environment that sees the tests' own packages, so that pip fetches only those whose pins differ.

    Python reads no .pth file in a borrowed folder, so the checkout stays out.
    """
    programs = empty_environment(folder)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(path for path in sys.path if path.endswith("site-packages")))
    return programs


def pip(programs):
    """The command that runs the tests' own pip for that environment."""
    return [sys.executable, "-m", "pip", "--python", programs / "python"]


def install(programs, heading, requirements, *options, clone=CHECKOUT):
    """Runs the pip command that the clone's install page has for these requirements under this heading."""
    section = (clone / "docs/install.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    [arguments] = re.findall(rf"^/opt/jobnet/bin/pip (.*/{requirements} .*)$", section, re.MULTILINE)
    run(*pip(programs), *shlex.split(arguments), *options, cwd=clone)


def start_service(cluster, name, command, ready):
    """Starts an installed command as part of the cluster, and waits until it has logged the words `ready`."""
    service = Service(command, cluster.folder / f"{name}.log", cluster.env, cluster.folder)
    cluster.services.append(service.start())
    eventually(lambda: ready in service.log or not service.is_alive)
    assert service.is_alive, service.log
    return service
