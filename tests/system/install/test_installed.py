"""`jobnet demo` works once installed, with no checkout and no redis-server in sight."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.processes import CHECKOUT
from tests.system.install.environments import OFFLINE, borrowing_environment, run


def wheel(python, folder):
    run(python, "-m", "pip", "wheel", *OFFLINE, CHECKOUT, cwd=folder)
    return next(folder.glob("jobnet-*.whl"))


def git_url(python, folder):
    """Of the working tree, less what git ignores, so that the test sees changes not yet committed."""
    run("git", "init", "--quiet", "--bare", repository := folder / "jobnet.git", cwd=folder)
    git = ["git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}", "-c", "user.name=test", "-c", "user.email=test"]
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=The working tree", cwd=CHECKOUT)
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_outside_the_checkout(folder, source):
    programs = borrowing_environment(folder / "venv")
    python = programs / "python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", source(python, folder), cwd=folder)
    (programs / "sleep").symlink_to(shutil.which("sleep"))

    imported = run(python, "-c", "import jobnet; print(jobnet.__file__)", cwd=folder)
    demo = json.loads(run(programs / "jobnet", "demo", "--json", cwd=folder, env={"PATH": str(programs)}))

    assert Path(imported).is_relative_to(folder / "venv")
    assert {job["host"] for job in demo["jobs"]} == {"agent1", "agent2", "agent3"}
    unusual = {job["path"]: job["reason"] for job in demo["jobs"] if job["state"] != "succeeded"}
    assert unusual == {"burst[16]": "class_waiting_full"}
