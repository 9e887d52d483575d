"""A job's first program, when the job needs more than `/bin/sh` as the agent's user. It ends by becoming the job.

Looking up an account, entering a folder and finding a program can each hang. Here that holds up only the job's own
process, which its timeout or a kill can end. This file is run as a script for each such job, so it imports little.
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

_USER_PATH = "/usr/local/bin:/usr/bin:/bin"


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
    nice: int | None,
    files: list[str],
) -> None:
    """`variables` are the job's own, and `inherited` the agent's. The `files` were made for the job."""
    if account := _other_account(user):
        name, shell = account.pw_name, account.pw_shell or "/bin/sh"
        inherited = {"HOME": account.pw_dir, "USER": name, "LOGNAME": name, "SHELL": shell, "PATH": _USER_PATH}
    variables, workdir = fill_in(variables, workdir, inherited)
    if nice is not None:
        _set_nice(nice)
    if account:
        _become(account, files)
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


def _other_account(user: str) -> pwd.struct_passwd | None:
    """The account to run as, or None if there is no need to change user."""
    if not user:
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
    try:
        os.set_inheritable(REPORTS, False)
        sys.path, request = marshal.loads(sys.stdin.buffer.read())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        launch(**request)
    except Exception as error:
        why = str(error) if isinstance(error, ValueError) else f"Cannot start its process: {error}."
        os.write(REPORTS, os.fsencode(f"{os.getpid()} {why[:900]}\0"))  # Short enough to be written in one piece.
        sys.exit(NOT_STARTED)


if __name__ == "__main__":
    main()
