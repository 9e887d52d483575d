"""Starting a job's shell."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path
from pwd import getpwnam, struct_passwd
from typing import NamedTuple

from jobnet.model.messages import Attempt, split_attempt_id
from jobnet.text import quoted
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.state.folder import StateFolder

_SHELL = "/bin/sh"
_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)  # By Python. A job must not inherit that.


class SpawnError(Exception):
    """The command was not run."""


class Spawned(NamedTuple):
    pid: int
    outputs_file: str | None
    """Where the job may write its outputs."""


def identifying_variables(attempt_id: str) -> dict[str, str]:
    run, path, number = split_attempt_id(attempt_id)
    return {"JOBNET_RUN": run, "JOBNET_JOB": path, "JOBNET_ATTEMPT": str(number)}


class Spawner:
    def __init__(self, folder: StateFolder, relay: Relay, host: str) -> None:
        self._folder = folder
        self._relay = relay
        self._environment = dict(os.environb) | {b"JOBNET_HOST": host.encode(), b"JOBNET_ITEM": b""}

    def spawn(self, attempt: Attempt) -> Spawned:
        """Start the attempt's shell in a session of its own, with input from /dev/null and all output in one pipe."""
        account = _account(attempt.user)
        try:
            with self._relay.pipe_for(attempt.id) as output:
                outputs_file = self._outputs_file(attempt, account) if attempt.outputs else None
                return Spawned(self._start(attempt, account, output, outputs_file), outputs_file)
        except OSError as error:
            if attempt.workdir and error.filename == attempt.workdir.encode():
                raise SpawnError(f"Cannot enter its workdir {attempt.workdir}: {error.strerror}.") from None
            where = f" ({os.fsdecode(error.filename)})" if error.filename else ""
            raise SpawnError(f"Cannot start its process: {error.strerror}{where}.") from None

    def _start(self, attempt: Attempt, account: struct_passwd | None, output: int, outputs_file: str | None) -> int:
        own = {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name} if account else {}
        own |= attempt.env | identifying_variables(attempt.id)
        own |= {"JOBNET_CLASS": attempt.class_name, "JOBNET_OUTPUT": outputs_file or os.devnull}
        environment = self._environment | {name.encode(): value.encode() for name, value in own.items()}
        arguments = [_SHELL.encode(), b"-c", b"--", attempt.command.encode()]
        if not account and not attempt.workdir:
            # Faster than Popen, but unable to change folder or user.
            actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
            return os.posix_spawn(_SHELL, arguments, environment, file_actions=actions, setsid=True, setsigdef=_IGNORED)
        if account:
            os.fchown(output, account.pw_uid, account.pw_gid)  # So that it can write to /dev/stdout.
        process = subprocess.Popen(
            arguments,
            stdout=output,
            stderr=output,
            cwd=attempt.workdir.encode() or None,
            env=environment,
            start_new_session=True,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=os.getgrouplist(account.pw_name, account.pw_gid) if account else None,
        )
        process.returncode = 0  # The keeper reaps it. This keeps Popen from doing so first.
        return process.pid

    def _outputs_file(self, attempt: Attempt, account: struct_passwd | None) -> str:
        """Make the file for $JOBNET_OUTPUT. Another user cannot enter the state folder, and gets a temporary file."""
        if folder := None if account else Path(self._folder.output(attempt.id)).parent:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".values", "jobnet-", folder)
        try:
            if account:
                os.fchown(descriptor, account.pw_uid, account.pw_gid)
        finally:
            os.close(descriptor)
        return path


def _account(user: str) -> struct_passwd | None:
    """The account to run as, or None if there is no need to change user."""
    if not user:
        return None
    try:
        account = getpwnam(user)
    except KeyError:
        raise SpawnError(f"This host has no user {quoted(user)}. Create it, or change `user`.") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise SpawnError(f"Only an agent that runs as root can run a job as {quoted(user)}.")
    return account
