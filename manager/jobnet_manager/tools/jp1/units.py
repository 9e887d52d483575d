"""A unit as its definition gives it, and what the import makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_TYPES = {
    "g": "job group",
    "mg": "manager job group",
    "n": "jobnet",
    "mn": "manager jobnet",
    "rm": "remote jobnet",
    "rc": "start condition",
    "nc": "jobnet connector",
    "j": "Unix job",
    "pj": "Windows job",
    "qj": "QUEUE job",
    "jdj": "judgment job",
    "orj": "OR job",
    "tmwj": "interval job",
    "flwj": "file-watch job",
    "fxj": "flexible job",
    "htpj": "HTTP connection job",
    **dict.fromkeys(("cj", "cpj"), "custom job"),
    **dict.fromkeys(("evwj", "lfwj", "mlwj", "mqwj", "mswj", "ntwj"), "event job"),
    **dict.fromkeys(("evsj", "mlsj", "mqsj", "mssj", "cmsj", "pwlj", "pwrj"), "action job"),
}
_RECOVERY = {f"r{ty}": ty for ty in _TYPES if ty.endswith("j")} | {"rn": "n", "rr": "rm", "rp": "pj", "rq": "qj"}


class Parameter(NamedTuple):
    key: str
    value: str
    """As typed, with its quotes."""
    line: int

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


@dataclass(slots=True)
class Jp1Unit:
    name: str
    line: int
    parameters: list[Parameter]
    units: "list[Jp1Unit]"
    comments: list[str]
    levels: int
    """How deep the tree is, counting this unit."""
    permission: str
    """Four octal digits, or nothing."""

    @property
    def typed_type(self) -> str:
        return next((value for key, value, _ in self.parameters if key == "ty"), "")

    @property
    def type(self) -> str:
        """The unit's `ty`, without the `r` of a recovery unit."""
        return _RECOVERY.get(self.typed_type, self.typed_type)

    @property
    def is_recovery(self) -> bool:
        return self.typed_type in _RECOVERY

    @property
    def kind(self) -> str:
        return _TYPES.get(self.type, "unit of unknown type")

    @property
    def start_condition(self) -> "Jp1Unit | None":
        return next((unit for unit in self.units if unit.type == "rc"), None)

    def walk(self) -> "Iterator[Jp1Unit]":
        yield self
        for unit in self.units:
            yield from unit.walk()
