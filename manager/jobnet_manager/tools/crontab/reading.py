"""A crontab's text as the commands that it schedules, each with the variables and comments above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from jobnet.files.document import decode
from jobnet.files.problems import Problems
from jobnet.text import quoted

MAX_LINES = 10_000
"""As in cron."""
_SETTING = re.compile(r"""("[^"=]*"|'[^'=]*'|[^\s="'][^\s=]*)\s*=\s*(.*)""", re.ASCII)
_VALUE = re.compile(r"""(?:"([^"]*)"|'([^']*)')\s*|(?!["'])(.*)""", re.ASCII)
_TIMES = re.compile(r"(@[^ \t]+|[0-9*][^ \t]*(?:[ \t]+[^ \t]+){4})[ \t]+(.+)")
_ACCOUNT = re.compile(r"(\w[\w.@$-]*)[ \t]+(.+)")
_BEFORE_PERCENT = re.compile(r"(?:[^\\%]|\\.?)*+")


@dataclass
class CronJob:
    """One line that runs a command."""

    line: int
    times: str
    user: str
    """Empty in a user's own crontab."""
    command: str
    stdin: str
    variables: dict[str, str]
    comments: list[str]


def read_crontab(data: bytes, source: str, is_system: bool) -> list[CronJob]:
    """Raises InputError if a line is neither a variable nor a job, as cron then runs nothing of the file."""
    problems = Problems(source)
    jobs: list[CronJob] = []
    variables: dict[str, str] = {}
    comments: list[str] = []
    for number, line in _lines(decode(data, problems), problems):
        try:
            if line.startswith("#"):
                comments.append(line[1:].removeprefix(" "))
            elif setting := _SETTING.fullmatch(line):
                variables = variables | {_unquoted(setting[1]): _value(setting[2])}
            else:
                times, user, text = _fields(line, is_system)
                jobs.append(CronJob(number, times, user, *_command_and_input(text), variables, comments))
                comments = []
        except ValueError as error:
            problems.error(number, str(error))
    problems.raise_any()
    if jobs:
        jobs[-1].comments += comments
    return jobs


def _lines(text: str, problems: Problems) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r*\n|\r", text.rstrip("\r\n"), maxsplit=MAX_LINES), 1):
        if number > MAX_LINES:
            problems.fatal(number, f"A crontab has at most {MAX_LINES:,} lines. Split it.")
        if line.strip():
            yield number, line.lstrip(" \t")


def _value(text: str) -> str:
    """Nothing in it is replaced. Despite its manual, cron drops blanks at the end inside quotes too."""
    if not (found := _VALUE.fullmatch(text)):
        raise ValueError("This value's quote is not closed, or has text after it. Quote the whole value.")
    return _unquoted("".join(found.groups("")).rstrip(" \t\v\f"))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _fields(line: str, is_system: bool) -> tuple[str, str, str]:
    """The times, the user and the rest."""
    if not (found := _TIMES.fullmatch(line)):
        raise ValueError(
            f"{quoted(line)} is neither NAME=value nor five time fields and a command. Repair it, or put # before it."
        )
    times, rest = " ".join(found[1].split()), found[2]
    account = _ACCOUNT.fullmatch(rest)
    if not is_system:
        if account and account[1] == "root":
            raise ValueError('This command starts with "root", as in a crontab that names users. Pass --system.')
        return times, "", rest
    if not account:
        raise ValueError(f"{quoted(rest)} is not a user and a command. For a user's own crontab, leave out --system.")
    return times, account[1], account[2]


def _command_and_input(text: str) -> tuple[str, str]:
    r"""A "%" ends the command, and each later one a line of its input. `\%` is a "%", and in the command `\\` a `\`."""
    command = next(_BEFORE_PERCENT.finditer(text))[0]
    given = "%".join(part.replace("%", "\n") for part in text[len(command) + 1 :].split("\\%"))
    command = re.sub(r"\\([\\%])", r"\1", command)
    trimmed = command.rstrip(" \t")  # Editors add and drop blanks here, which would rename the jobnet.
    return command if trimmed.endswith("\\") else trimmed, given and given.removesuffix("\n") + "\n"
