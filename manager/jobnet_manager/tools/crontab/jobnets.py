"""One line of a crontab as a jobnet that runs its command when and how cron did."""

import hashlib
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from jobnet.errors import InputError
from jobnet.files.compiler import parse_jobnet
from jobnet.model.variables import variable_name
from jobnet_manager.tools.crontab.reading import CronJob
from jobnet_manager.tools.importing.entries import Entry, shown
from jobnet_manager.tools.importing.literals import keep_dollars, literal
from jobnet_manager.tools.importing.writing import as_yaml

_DEFAULTS = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
_VALUE = "(?:[0-9]+|[a-z]{3})"
_TERM = re.compile(rf"(?:\*|{_VALUE}-{_VALUE})(?:/[0-9]+)?|{_VALUE}", re.IGNORECASE | re.ASCII)
_BOURNE_SHELLS = {"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh"}
_PREPARES = {"cd", "test", "[", "command", ".", "source", "export", "umask", "sleep", "if"}
_WRAPS = re.compile(r"nice|ionice|nohup|env|exec|timeout|flock|then|(ba)?sh|perl|php|ruby|python[0-9.]*|.*\.lock")


def name_for(job: CronJob, host: str) -> str:
    """It follows from the line alone, so that other lines may come and go."""
    told_apart = "\0".join((job.times, job.user, job.command, job.stdin)).encode()
    return f"{host}.{_program(job.command)}-{hashlib.blake2s(told_apart, digest_size=3).hexdigest()}"


def _program(command: str) -> str:
    """The word by which people would know the command: `backup` in `cd /srv && nice ./backup.sh`."""
    for part in re.split(r"[;&|]+", command):
        words = re.findall(r"""[^\s"'(){}]+""", re.split("[<>]", part)[0])
        if words and words[0] not in _PREPARES:
            for name in (PurePosixPath(word).name for word in words if "=" not in word):
                if (found := re.match(r"[^\W\d][\w-]{0,39}", name)) and not _WRAPS.fullmatch(name):
                    return found[0]
    return "job"


def jobnet_for(job: CronJob, name: str, host: str, timezone: str) -> Entry:
    shell = job.variables.get("SHELL", _DEFAULTS["SHELL"])
    keys: dict[str, object] = {"name": name, "overlap": "allow", "exec_agent": host, "env": _environment(job)}
    keys["shell"] = "sh" if shell == _DEFAULTS["SHELL"] else shlex.quote(shell)
    if job.times != "@reboot":
        keys["schedule"] = {"cron": job.times, "timezone": timezone, "catch_up": "none"}
    if job.user:
        keys["user"] = job.user
    work = Entry(_program(job.command), {"workdir": "${HOME}", "command": _command(job)})
    root = Entry(name, keys, list(job.comments), [work])
    keep_dollars(root)
    return root


def _environment(job: CronJob) -> dict[str, str]:
    env = {"HOME": "${HOME}"} | _DEFAULTS
    for name, value in job.variables.items():
        with suppress(ValueError):
            env[variable_name(name)] = literal(value)
    env.pop("LOGNAME", None)  # cron lets no crontab set it.
    return env | ({"LOGNAME": job.user} if job.user else {})


def _command(job: CronJob) -> str:
    if not job.stdin:
        return job.command
    end = "END"
    while end in job.stdin:
        end += "_"
    return f"exec <<'{end}'\n{job.stdin}{end}\n{job.command}"


def doubts(job: CronJob, root: Entry, timezone: str) -> Iterator[tuple[str, str]]:
    """The kind and the words of each way in which `root` may not do what the line did."""
    yield from _doubts_of_times(job, timezone)
    yield from _doubts_of_variables(job)
    if not job.command:
        yield "refused value", "It has no command before its %."
    try:
        parse_jobnet(as_yaml(root).encode(), "jobnet.yaml")
    except InputError as error:
        yield from (("refused value", line.partition(": ")[2]) for line in str(error).split("\n"))


def _doubts_of_times(job: CronJob, timezone: str) -> Iterator[tuple[str, str]]:
    if job.times == "@reboot":
        yield "@reboot", "No schedule fires when a host starts. Use a systemd unit, or leave this line in cron."
    elif not job.times.startswith("@"):
        for term in (term for term in re.split("[ ,]", job.times) if not _TERM.fullmatch(term)):
            yield "times", f"Debian's cron refuses {shown(term)} or reads only its start. Check what `cron` should be."
    if (zone := job.variables.get("CRON_TZ", timezone)) != timezone:
        yield "CRON_TZ", f"Debian's cron ignores {shown(f'CRON_TZ={zone}')}, and cronie obeys it. Check `timezone`."


def _doubts_of_variables(job: CronJob) -> Iterator[tuple[str, str]]:
    if address := job.variables.get("MAILTO"):
        fix = "Add `notify` to be told of failures, or mail from the command."
        yield "MAILTO", f"cron mails all output to {shown(address)}, and jobnet keeps it for `jobnet logs`. {fix}"
    shell = PurePosixPath(job.variables.get("SHELL", _DEFAULTS["SHELL"]))
    if not shell.is_absolute():
        yield "SHELL", f"cron does not look for {shown(shell)} on PATH, and jobnet does. Write its full path."
    elif job.stdin and shell.name not in _BOURNE_SHELLS:
        yield "SHELL", f"The input after % is written for sh. Check that {shown(shell)} reads it so."
    for name in job.variables:
        try:
            variable_name(name)
        except ValueError as error:
            yield "variable", f"A variable was left out. {error}"
