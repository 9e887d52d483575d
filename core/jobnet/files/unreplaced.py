"""`$NAME` without braces, and `${NAME}` in `vars`: text that looks like a variable, but is passed on as it is.

Passwords, prompts and regular expressions hold dollars too, so only a name that is plainly a variable's counts: one
that the file defines, one of jobnet's own, or one that every host has. A second "$" says that the characters are meant.
"""

import re
from collections.abc import Collection

from jobnet.files.document import FileMapping
from jobnet.files.includes import variable_keys
from jobnet.files.problems import Problems
from jobnet.model.plan import Step
from jobnet.model.variables import IncludedVars

_ON_EVERY_HOST = frozenset({"PATH", "HOME", "USER", "LOGNAME", "HOSTNAME", "PWD", "TMPDIR"})
_PROMPTS = frozenset({"PS0", "PS1", "PS2", "PS3", "PS4", "PROMPT", "PROMPT_COMMAND"})
"""A shell replaces the variables in these itself, each time that it uses them."""
_BARE = re.compile(r"(?<!\$)(?P<dollars>\$++)(?P<name>[A-Za-z_][A-Za-z0-9_]*)")
_BARE_OR_BRACED = re.compile(r"(?<!\$)(?P<dollars>\$++)(?P<brace>\{)?(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?(brace)\})")


def escaped(text: str, key: str, defined: Collection[str]) -> str:
    """The value of a key as a file must spell it, if each `$NAME` in it is meant as those characters."""
    return _BARE.sub(lambda found: f"${found[0]}" if _is_variable(found["name"], key, defined) else found[0], text)


def _is_variable(name: str, key: str, defined: Collection[str]) -> bool:
    if name == key or key in _PROMPTS:
        return name == key
    # One letter after a "$" is as likely to be part of a password.
    return (name in defined and len(name) > 1) or name in _ON_EVERY_HOST or name.startswith("JOBNET_")


class Unreplaced:
    """Refuses such text, and takes the second "$" off where it is meant, so that a plan holds the text itself."""

    def __init__(self, defined: Collection[str], problems: Problems) -> None:
        self._defined = defined
        self._problems = problems

    def in_step(self, step: Step, data: FileMapping) -> None:
        if step.included_vars:
            step.included_vars = tuple(map(self._in_included, step.included_vars, variable_keys(data)))
        if step.env:
            step.env = {name: self._read(text, data, "env", name) for name, text in step.env.items()}
        step.workdir = self._read(step.workdir, data, "workdir")
        step.wait_file = self._read(step.wait_file, data, "wait_for")
        step.wait_glob = self._read(step.wait_glob, data, "wait_for")
        step.wait_jobnet = self._read(step.wait_jobnet, data, "wait_for")

    def in_vars(self, values: dict[str, str], data: FileMapping) -> dict[str, str]:
        return {name: self._read(text, data, "vars", name) for name, text in values.items()}

    def _in_included(self, file: IncludedVars, data: FileMapping) -> IncludedVars:
        given = {name: self._read(text, data, "with", name) for name, text in file.given.items()}
        return IncludedVars(given, self.in_vars(file.defaults, data))

    def _read(self, text: str, data: FileMapping, *path: str) -> str:
        if "$" not in text:
            return text
        section, key = path[0], path[-1]
        may_be_code = section in ("env", "vars", "with") and len(text.split(maxsplit=1)) > 1

        def read(found: re.Match[str]) -> str:
            name = found["name"]
            if not _is_variable(name, key, self._defined):
                return found[0]
            if len(found["dollars"]) > 1:
                return found[0][1:]
            # Several words may be a command or a template, in which the job replaces the name later.
            is_certain = not may_be_code or name in (key, "PATH") or found[0].endswith("}")
            (self._problems.error if is_certain else self._problems.warn)(
                data.line_of(*path),
                f"`{key}` has {found[0]}, which is not replaced. {self._fix(name, section, key)} "
                f"For the characters themselves, write ${found[0]}.",
            )
            return found[0]

        return (_BARE_OR_BRACED if section == "vars" else _BARE).sub(read, text)

    def _fix(self, name: str, section: str, key: str) -> str:
        fix = f"Move it from `vars` to `env`, and write ${{{name}}}" if section == "vars" else f"Write ${{{name}}}"
        if name in _ON_EVERY_HOST and name != key and name not in self._defined:
            fix += f", with `{name}: ${{{name}}}` in an outer `env` to take the host's value"
        return f"{fix}."
