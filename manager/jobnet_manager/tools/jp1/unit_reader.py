"""One unit's keys, read so that none can be dropped in silence: whatever is not taken gets marked."""

import re
import textwrap
from collections.abc import Collection

from jobnet.model.variables import MAX_VALUE_BYTES
from jobnet.text import listed, printable
from jobnet_manager.tools.importing.entries import Entry, Problem, shown
from jobnet_manager.tools.jp1.units import Jp1Unit, Parameter

_STRING = re.compile(r'"((?:[^"#]++|#.)*+)"', re.DOTALL)
_NO_EFFECT = {"el", "sz", "rg"}
"""Where icons are drawn, and how many old runs are kept."""
_DEFAULTS = {"eu": "ent", "de": "y", "gty": "n", "ncl": "n", "ncs": "n", "ncex": "n", "etn": "n", "ets": "kl"}
_DEFAULTS |= {"sdd": "1", "md": "th", "ha": "n", "cd": "no", "mm": "and", "nmg": "n", "uem": "n", "ega": "none"}
_DEFAULTS |= {"ab": "exec", "cgs": "y", "jty": "q"}
"""Settings that we lack on some units or all, each with the value at which it changes nothing."""
_LONGEST_VALUE = MAX_VALUE_BYTES // 2  # Leaves room for escapes.
_NO_COUNTERPART = "key with no counterpart"


class UnitReader:
    """Hands out each key of one JP1 unit once, and holds the `entry` that the unit becomes."""

    def __init__(self, unit: Jp1Unit, path: str, source: str, macros: dict[str, None], notes: dict[str, None]) -> None:
        self.unit, self.path, self.source = unit, path, source
        self.macros = macros
        """The macro variables that a run of its root jobnet must be given."""
        self.passed: frozenset[str] = frozenset()
        """The macro variables that a watch before it has set."""
        self.written: frozenset[str] = frozenset()
        """Those that it sets, itself or by a unit inside it."""
        self._notes = notes
        self.entry = Entry(unit.name, comments=list(unit.comments))
        self.problems: list[Problem] = []
        self._unread: dict[str, list[Parameter]] = {}
        self._lines: dict[str, int] = {}
        for parameter in unit.parameters:
            self._unread.setdefault(parameter.key, []).append(parameter)
            self._lines.setdefault(parameter.key, parameter.line)
        self.text("ty")
        if description := "\n".join(dict.fromkeys(self.text_of(comment) for comment in self.take("cm"))):
            self.entry.keys["description"] = description[: _LONGEST_VALUE // 2]

    def child(self, unit: Jp1Unit) -> "UnitReader":
        child = UnitReader(unit, f"{self.path}/{unit.name}", self.source, self.macros, self._notes)
        child.passed = self.passed
        return child

    def assume(self, note: str) -> None:
        """Say, in the file and in the report, how something was read that the definition leaves open."""
        self.entry.comments.append(textwrap.fill(note, 110))
        self._notes[note] = None

    def take_in(self, part: "UnitReader") -> None:
        """Take over the marks and comments of a unit that became keys of this one."""
        self.problems += part.finish()
        self.entry.comments += part.entry.comments

    def mark(self, kind: str, message: str, at: str | Parameter = "") -> None:
        """Note something that cannot be carried over. `at` is the key that it is about, and gives the line."""
        line = at.line if isinstance(at, Parameter) else self._lines.get(at, self.unit.line)
        self.problems.append(Problem(self.path, self.source, line, kind, printable(message)))

    def has(self, key: str) -> bool:
        return key in self._lines

    def take(self, *keys: str) -> list[Parameter]:
        return [parameter for key in keys for parameter in self._unread.pop(key, ())]

    def text_of(self, parameter: Parameter) -> str:
        if len(parameter.value.encode()) > _LONGEST_VALUE:
            self.mark("bad value", f"`{parameter.key}` is over {_LONGEST_VALUE // 1024} KiB long.", parameter)
            return ""
        if found := _STRING.fullmatch(parameter.value):
            return re.sub('#([#"])', r"\1", found[1])
        if '"' in parameter.value:
            self.mark("bad value", f"{shown(parameter)} is not one quoted string.", parameter)
        return parameter.value

    def text(self, key: str) -> str:
        if key not in self._unread:
            return ""
        first, *others = dict.fromkeys(map(self.text_of, given := self.take(key)))
        if others:
            self.mark("bad value", f"`{key}` has several values: {listed([*map(shown, given)])}.", given[-1])
        return first

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        if (value := self.text(key) or default) in choices:
            return value
        self.mark(_NO_COUNTERPART, f"There is no counterpart of {shown(f'{key}={value}')}.", key)
        return default

    def number(self, key: str, low: int = 0, high: int = 2**32) -> int | None:
        if not (text := self.text(key)):
            return None
        if re.fullmatch("[0-9]{1,10}", text) and low <= int(text) <= high:
            return int(text)
        self.mark("bad value", f"{shown(f'{key}={text}')} is not a number from {low} to {high}.", key)
        return None

    def keep_as_comment(self, parameters: Collection[Parameter]) -> None:
        """Copy keys into the entry's comments, so that whoever rewrites the unit need not go back to JP1."""
        if kept := [f"  {parameter};" for parameter in parameters if parameter.key not in _NO_EFFECT]:
            self.entry.comments += ["In JP1:", *kept]

    def set_aside(self) -> None:
        """Keep all unread keys as a comment, for a unit that is marked as a whole."""
        self.keep_as_comment(self.take(*self._unread))

    def finish(self) -> list[Problem]:
        """Mark the keys that nobody took, and write `unsupported` if anything is marked. Returns the marks."""
        unread = [
            parameter
            for parameter in self.take(*self._unread)
            if parameter.key not in _NO_EFFECT and _DEFAULTS.get(parameter.key) != parameter.value
        ]
        if unread:
            keys = listed([shown(parameter) for parameter in unread], 6)
            self.mark(_NO_COUNTERPART, f"There is no counterpart of {keys} on this {self.unit.kind}.", unread[0])
            self.keep_as_comment(unread if len(unread) > 6 or "…" in keys else ())
        self.entry.mark(self.problems)
        return self.problems
