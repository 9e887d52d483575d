"""What to execute for an attempt: its arguments, its environment, and the files that it needs.

The keeper executes nothing but `/bin/sh` and its own Python, and touches no path or account that a job names: any of
those may hang. So a job with a `workdir` begins as a shell that enters it, and one with another shell, a `user`, a
`nice`, secrets or a confined project begins as `launcher.py`. Each then execs the job's shell, which keeps the pid,
except under a `masking_parent`.
"""

import marshal
import os
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from jobnet.environment import given_environment
from jobnet.model.messages import Attempt, split_attempt_id
from jobnet_agent.keeper import launcher

_SH = "/bin/sh"
_LAUNCHER = [sys.executable, "-PS", "-Xutf8", launcher.__file__]
# `cd` does not say why it failed, and `ls` does.
_ENTER_WORKDIR = rf"""cd -P "$1" 2> /dev/null && unset OLDPWD && shift 2 && exec "$@" {launcher.REPORTS}>&-
why=$(LC_ALL=C command -p ls -d "$1/." 2>&1)
printf '%s Cannot enter its workdir %.500s: %.99s.\0' $$ "$2" "${{why##*: }}" >&{launcher.REPORTS}
exit {launcher.NOT_STARTED}"""


class Program(NamedTuple):
    strings: bytes
    """Its arguments and then its variables, each ended by a NUL."""
    arguments: int
    variables: int
    """How many there are of each."""
    reports: bool
    """It needs `launcher.REPORTS`."""
    request: bytes
    """For the launcher's standard input."""


class JobFiles(NamedTuple):
    """The files that last as long as a job."""

    outputs: str
    """$JOBNET_OUTPUT. For most jobs it is only a name, as making the file would slow them all down."""
    script: str = ""

    def remove(self) -> None:
        for path in self:
            if path and os.access(path, os.F_OK, follow_symlinks=False):  # Cheaper than the usual error.
                with suppress(OSError):
                    Path(path).unlink()


def identifying_variables(attempt_id: str) -> dict[str, str]:
    run, path, number = split_attempt_id(attempt_id)
    return {"JOBNET_RUN": run, "JOBNET_JOB": path, "JOBNET_ATTEMPT": str(number)}


class Programs:
    def __init__(self, scratch: Path, host: str) -> None:
        self._scratch, self._host = str(scratch), host
        self._inherited = given_environment()
        self._inherited_without = lru_cache(16)(self._convert_inherited)
        self._make_scratch()
        self.secret_files: dict[str, str] = {}
        """The path of each secret."""

    def clear_scratch(self) -> None:
        """Remove what dead keepers and background children have left. Only for when no job is running."""
        with suppress(OSError):
            for path in Path(self._scratch).iterdir():
                JobFiles(str(path)).remove()

    def make_files(self, attempt: Attempt, name: str) -> JobFiles:
        """Another user cannot enter the state folder, and gets files in /tmp, by names that nobody can foresee."""
        stem = f"/tmp/jobnet-{os.urandom(12).hex()}" if attempt.user else f"{self._scratch}/{name}"
        files = JobFiles(f"{stem}.values", f"{stem}.script" if attempt.is_script else "")
        try:
            if attempt.outputs or attempt.is_script:
                self._make_scratch()
            if attempt.outputs or attempt.user:
                _create(files.outputs, "")
            if files.script:
                _create(files.script, attempt.command)
        except OSError:
            files.remove()
            raise
        return files

    def for_attempt(self, attempt: Attempt, files: JobFiles) -> Program:
        """Raises ValueError if the attempt cannot be run as it is."""
        identity = identifying_variables(attempt.id)
        variables = {"JOBNET_ITEM": "", **attempt.env, **identity, "JOBNET_HOST": self._host}
        variables |= {"JOBNET_CLASS": attempt.class_name, "JOBNET_OUTPUT": files.outputs}
        arguments = _shell_arguments(attempt, files.script)
        is_plain = not (attempt.user or attempt.secrets) and attempt.nice is None and attempt.accounts is None
        if arguments[0] == _SH and is_plain:
            variables, workdir = launcher.fill_in(variables, attempt.workdir, self._inherited)
            if workdir:  # With "./" before it, `cd` cannot take it for an option or look in CDPATH.
                path = workdir if workdir.startswith("/") else f"./{workdir}"
                arguments = [_SH, "-c", _ENTER_WORKDIR, _SH, path, workdir, *arguments]
            return self._program(arguments, variables, bool(workdir))
        request = {"arguments": arguments, "variables": variables, "inherited": self._inherited}
        settings = {"workdir": attempt.workdir, "user": attempt.user, "nice": attempt.nice}
        if removed := sorted(set(attempt.secrets).difference(self.secret_files)):
            raise ValueError(f'Its secret "{removed[0]}" has just been taken out of the agent\'s file.')
        rights = {"accounts": attempt.accounts, "secrets": {name: self.secret_files[name] for name in attempt.secrets}}
        packed = marshal.dumps((sys.path, {**request, **settings, **rights, "files": [*filter(None, files)]}))
        # The job's own variables, such as LD_PRELOAD, must not act on a program that still has the agent's rights.
        return self._program(_LAUNCHER, identity, True, packed)

    def _program(self, arguments: list[str], variables: dict[str, str], reports: bool, request: bytes = b"") -> Program:
        inherited, count = self._inherited_without(frozenset(variables.keys() & self._inherited.keys()))
        strings = _joined(arguments) + inherited + _joined([*map("=".join, variables.items())])
        return Program(strings, len(arguments), count + len(variables), reports, request)

    def _convert_inherited(self, replaced: frozenset[str]) -> tuple[bytes, int]:
        kept = ["=".join(pair) for pair in self._inherited.items() if pair[0] not in replaced]
        return _joined(kept), len(kept)

    def _make_scratch(self) -> None:
        with suppress(OSError):  # If it cannot be made, a job that needs it fails to start and says why.
            Path(self._scratch).mkdir(0o700)


def _shell_arguments(attempt: Attempt, script: str) -> list[str]:
    program, *options = attempt.shell or [_SH]
    shell = [_SH if program == "sh" else program, *options]
    if script:
        return [*shell, script]
    if "\0" in attempt.command:
        raise ValueError("Its command holds a NUL character, which no program can be given.")
    # Not always, as some programs take what follows `-c` for the command, whatever it is.
    return [*shell, "-c", *(["--"] if attempt.command.startswith(("-", "+")) else []), attempt.command]


def _joined(texts: list[str]) -> bytes:
    joined = "\0".join([*texts, ""])
    if joined.count("\0") != len(texts):
        raise ValueError("Its shell, its workdir or a variable holds a NUL character, which no program can be given.")
    return joined.encode("utf-8", "surrogateescape")


def _create(path: str, text: str) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode())
