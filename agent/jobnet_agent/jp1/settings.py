"""JP1's keys and values, as `jajs_config` and `jbssetcnf` take them, read as changes to agents' limits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jobnet.command_line import host_or_this_machine
from jobnet.errors import as_input_error
from jobnet.files.document import decode, read_bytes
from jobnet.files.problems import Problems
from jobnet.model.admission import MAX_LIMIT
from jobnet.model.placement import class_name, host_name
from jobnet.text import listed, quoted, suggestion

PHYSICAL_HOST = "JP1_DEFAULT"
_HOST_LIMITS = {"AJSQL_JOBMAX": "max_running", "AJSQL_JOBWAITMAX": "max_waiting"}
_CLASS_LIMITS = {"AJSQL_CJOBMAX": "max_running", "AJSQL_CJOBWAITMAX": "max_waiting"}
_KEY = re.compile(r"\[([^\\]*)\\JP1QLAGENT(\\AJSQL_CLASS(?:\\(.+?))?)?\\?\]")
_VALUE = re.compile(r'("?)([^"=\s]+)\1\s*=\s*(.*)')


@dataclass
class Section:
    """One key, with the values given for it."""

    key: str
    host: str
    place: tuple[str, ...]
    """The keys that lead to its limits in the agent's file."""
    known: dict[str, str]
    """JP1's name for each limit that it takes, and ours."""
    values: dict[str, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, key: str) -> "Section":
        if not (found := _KEY.fullmatch(key)):
            raise ValueError(
                f"{quoted(key)} is not a key that jobnet has. It has [{PHYSICAL_HOST}\\JP1QLAGENT] and "
                f"[{PHYSICAL_HOST}\\JP1QLAGENT\\AJSQL_CLASS\\name], which a shell needs in quotes."
            )
        host = host_of(found[1])
        if found[3]:
            return cls(key, host, ("classes", class_name(found[3])), _CLASS_LIMITS)
        return cls(key, host, (), {} if found[2] else _HOST_LIMITS)

    def add(self, assignment: str) -> None:
        if not (found := _VALUE.fullmatch(assignment)):
            raise ValueError(f'{quoted(assignment)} is not a setting. Write one like "AJSQL_CJOBMAX"=dword:200.')
        _, name, typed = found.groups()
        if name not in self.known:
            fix = suggestion(name, self.known) or f" It has {listed(list(self.known)) or 'only classes'} there."
            raise ValueError(f"jobnet has no setting {quoted(name)} under {self.key}.{fix}")
        if self.values.setdefault(name, value := _dword(name, typed)) != value:
            raise ValueError(f"{name} is given twice, with different values. Remove one.")


def host_of(name: str) -> str:
    """The host that a key or `-h` names."""
    if name.upper() == PHYSICAL_HOST:
        return host_or_this_machine(None)
    if not name.strip("."):
        raise ValueError(f"{quoted(name)} is not a host name. Use {PHYSICAL_HOST} or a logical host's name.")
    return host_name(name)


def from_arguments(key: str, assignments: Sequence[str]) -> Section:
    with as_input_error():
        section = Section.parse(key.strip())
        for assignment in assignments:
            section.add(assignment.strip())
    return section


def from_file(path: Path) -> list[Section]:
    problems = Problems(str(path))
    sections: dict[tuple[object, ...], Section] = {}
    section, under_bad_key = None, False
    for number, line in enumerate(map(str.strip, decode(read_bytes(path), problems).split("\n")), 1):
        try:
            if line.startswith("["):
                section, under_bad_key = None, True
                new = Section.parse(line)
                section = sections.setdefault((new.host, new.place, *new.known), new)
            elif line and section:
                section.add(line)
            elif line and not under_bad_key:
                raise ValueError("A [key] line must come first.")
        except ValueError as error:
            problems.error(number, str(error))
    problems.raise_any()
    if not sections:
        problems.fatal(1, "This file is empty. It needs a [key] line, then one setting a line.")
    return list(sections.values())


def _dword(name: str, typed: str) -> int:
    if not (found := re.fullmatch(r"dword:([0-9a-f]{1,8})", typed, re.IGNORECASE | re.ASCII)):
        raise ValueError(f"{name} takes dword: and 1 to 8 hexadecimal digits (dword:200 is 512), not {quoted(typed)}.")
    if (value := int(found[1], 16)) > MAX_LIMIT:
        raise ValueError(
            f"{name}={typed} is {value:,}, as dword: is hexadecimal. The most is dword:{MAX_LIMIT:X} ({MAX_LIMIT:,})."
        )
    return value
