"""A job's first program, when the job needs more than `/bin/sh` as the agent's user. It ends by becoming the job.

Looking up an account, reading a secret, entering a folder and finding a program can each hang. Here that holds up only
the job's own process, which its timeout or a kill can end. The job's variables, workdir and shell are used only once
the agent's rights are gone. This file is run as a script for each such job, so it imports little.
"""

import marshal
import os
import pwd
import sys
import warnings  # noqa: F401  # `os.execvpe` needs it, when the job's user may no longer be able to read it.

import _signal  # type: ignore[import-not-found]  # isort: skip  # `signal` takes as long to import as Python to start.

REPORTS = 3
"""The descriptor on which a process that will not run its command says "PID WHY", ended by a NUL."""
NOT_STARTED = 127
"""The exit code that follows such a report."""
NOT_ALLOWED = "!"
"""Comes before the WHY of a job that its project may not run."""

_USER_PATH = "/usr/local/bin:/usr/bin:/bin"


class NotAllowed(ValueError):
    """The job is of a confined project, and would run as an account that the project may not use."""


def fill_in(variables: dict[str, str], workdir: str, inherited: dict[str, str]) -> tuple[dict[str, str], str]:
    """Put the host's values into a job's variables and workdir. Raises ValueError for one that it does not have."""
    if "\0" not in workdir + "".join(variables.values()):
        return variables, workdir
    from jobnet.model.variables import fill_in_host_values

    filled = {name: fill_in_host_values(value, inherited) for name, value in variables.items()}
    return filled, fill_in_host_values(workdir, inherited)


def launch(
    arguments: list[str],
    variables: dict[str, str],
    inherited: dict[str, str],
    workdir: str,
    user: str,
    accounts: tuple[str, ...] | None,
    nice: int | None,
    secrets: dict[str, str],
    files: list[str],
) -> None:
    """`variables` are the job's own, and `inherited` the agent's. `secrets` has paths. The `files` are the job's."""
    if account := other_account(user, accounts):
        name, shell = account.pw_name, account.pw_shell or "/bin/sh"
        inherited = {"HOME": account.pw_dir, "USER": name, "LOGNAME": name, "SHELL": shell, "PATH": _USER_PATH}
    variables, workdir = fill_in(variables, workdir, inherited)
    launcher = os.getpid()
    if secrets:
        variables |= _take_secrets(secrets)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if nice is not None:
        _set_nice(nice)
    if account:
        _become(account, files)
    if secrets:
        from jobnet_agent.keeper.masking_parent import die_with

        die_with(launcher)
    if workdir:
        _enter(workdir)
    elif account:
        try:
            os.chdir(account.pw_dir)
        except OSError:
            os.chdir("/")
    if workdir and "PWD" in inherited:
        inherited["PWD"] = os.getcwd()  # noqa: PTH109
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the job would inherit that.
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execvpe(arguments[0], arguments, inherited | variables)
    except OSError as error:
        raise ValueError(f"Cannot run its shell {arguments[0]}: {error.strerror}.") from None


def _take_secrets(paths: dict[str, str]) -> dict[str, str]:
    """Returns their values in a new process, whose output this one stays to mask."""
    from jobnet_agent.keeper.masking_parent import fork_job
    from jobnet_agent.keeper.secret_values import read_secret

    values = {name: read_secret(name, path) for name, path in paths.items()}
    # They take the request's place in its memory file, where the keeper reads them to judge the job's outputs.
    os.ftruncate(0, 0)
    os.pwrite(0, b"\0" + b"\0".join(values.values()), 0)
    fork_job([*values.values()], to_close=REPORTS)
    return {name: os.fsdecode(value) for name, value in values.items()}


def secrets_left_in(request: int) -> list[bytes]:
    """The values that the launcher has put in its request's memory file. None, if it never got so far."""
    first, *values = os.pread(request, os.fstat(request).st_size, 0).split(b"\0")
    return [] if first else values


def _is_own_account(name: str) -> bool:
    """An account may have several names, or none but its number."""
    try:
        return pwd.getpwnam(name).pw_uid == os.geteuid()
    except KeyError:
        return name == str(os.geteuid())


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def other_account(user: str, accounts: tuple[str, ...] | None) -> pwd.struct_passwd | None:
    """The account to run as, or None if there is no need to change user. `accounts` is as in `Attempt`."""
    if not user:
        if accounts is not None and not any(map(_is_own_account, accounts)):
            raise NotAllowed(
                f'With no `user` it counts as its agent\'s account, "{_own_name()}", which its project may not use. '
                f"Set `user` to one of the project's: {', '.join(accounts)[:500]}."
            )
        return None
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise ValueError(f'This host has no user "{user}". Create it, or change `user`.') from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise ValueError(f'Only an agent that runs as root can run a job as "{user}".')
    return account


def _set_nice(nice: int) -> None:
    try:
        os.setpriority(os.PRIO_PROCESS, 0, nice)
    except PermissionError:
        raise ValueError(
            f"The agent runs at nice {os.nice(0)}, and may not lower that to {nice}. "
            "Raise the job's `nice`, or give the agent's service a LimitNICE."
        ) from None


def _become(account: pwd.struct_passwd, files: list[str]) -> None:
    os.fchown(1, account.pw_uid, account.pw_gid)  # So that the job can open /dev/stdout.
    for file in files:
        os.lchown(file, account.pw_uid, account.pw_gid)
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


def _enter(workdir: str) -> None:
    """By its whole path, or a relative one would lead past folders that the job's user may not enter."""
    try:
        os.chdir(workdir if workdir.startswith("/") else f"{os.getcwd()}/{workdir}")  # noqa: PTH109
    except OSError as error:
        raise ValueError(f"Cannot enter its workdir {workdir[:500]}: {error.strerror}.") from None


def main() -> None:
    """The keeper's import path and the arguments of `launch` arrive as standard input."""
    pid = os.getpid()  # The keeper knows the job by this, also when a child of this process has the failure.
    try:
        os.set_inheritable(REPORTS, False)
        sys.path, request = marshal.loads(sys.stdin.buffer.read())
        launch(**request)
    except Exception as error:
        why = str(error) if isinstance(error, ValueError) else f"Cannot start its process: {error}."
        mark = NOT_ALLOWED if isinstance(error, NotAllowed) else ""
        os.write(REPORTS, os.fsencode(f"{pid} {mark}{why[:900]}\0"))  # Short enough to be written in one piece.
        sys.exit(NOT_STARTED)


if __name__ == "__main__":
    main()
