"""Writing schedules, and reading their versions.

A deploy uploads its jobnets in many short calls, to keys that expire, and then makes them current in one script.
"""

import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.json import decode, encode

from jobnet.broker.keys import Key, asked_key, schedule_key, source_key, staged_key, versions_key
from jobnet.broker.stores.runs import pack_plan, unpack_plan
from jobnet.broker.transport.connection import Argument, Broker
from jobnet.model.claims import new_sealing_key
from jobnet.model.deploys import Definition, Deployed, Source, Version, versions_to_keep
from jobnet.model.schedule import Rule

ANY_DEPLOY = "*"
"""In place of the last deploy's id, for a change that depends on nothing which was read."""
_STAGED_TTL_S = 3600
_REMOVED_TTL_S = 400 * 24 * 3600
_NAMES_AT_ONCE = 200
_BYTES_AT_ONCE = 512 * 1024


class DeployStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def last_deploy(self) -> str:
        """An id that changes whenever a schedule is stored or removed."""
        found: bytes = self._broker.call("GET", Key.LAST_DEPLOY) or b""
        return found.decode()

    def projects(self, names: Sequence[str]) -> dict[str, str]:
        """Empty for a name that is not a schedule's, or whose schedule predates projects."""
        found = self._broker.call_each([("HGET", schedule_key(name), "project") for name in names])
        return {name: (project or b"").decode() for name, project in zip(names, found, strict=True)}

    def deployed(self, names: Sequence[str]) -> Iterator[tuple[str, Deployed]]:
        """Those of these schedules that exist."""
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            reads = [("HMGET", schedule_key(name), "version", "project", "rule", "plan") for name in some]
            rows = {name: row for name, row in zip(some, self._broker.call_each(reads), strict=True) if any(row)}
            sources = self._broker.call_each([("GET", source_key(name, int(rows[name][0] or 0))) for name in rows])
            for (name, (_, project, rule, plan)), source in zip(rows.items(), sources, strict=True):
                found = Deployed((project or b"").decode(), None, None, _unpack_source(source))
                with suppress(msgspec.DecodeError, zlib.error):
                    found = found._replace(rule=decode(rule or b"", type=Rule | None), plan=unpack_plan([plan or b""]))
                yield name, found

    def newest_numbers(self, names: Sequence[str]) -> dict[str, int]:
        """Of each name's versions, even if its schedule was removed. 0 if it has none."""
        found = self._broker.call_each([("LINDEX", versions_key(name), 0) for name in names])
        return {name: decode(own, type=Version).number if own else 0 for name, own in zip(names, found, strict=True)}

    def versions(self, name: str) -> list[Version]:
        """Those that are kept, newest first."""
        return [decode(own, type=Version) for own in self._broker.call("LRANGE", versions_key(name), 0, -1)]

    def source(self, name: str, number: int) -> Source | None:
        return _unpack_source(self._broker.call("GET", source_key(name, number)))


class _NewVersion(msgspec.Struct):
    staged_schedule: str
    staged_source: str
    number: int
    project: str
    by: str
    version: str
    """The JSON of its `Version`, less `at`."""
    keep: int
    """How many of the name's versions stay."""


class _Change(msgspec.Struct, omit_defaults=True):
    """What `deploy.lua` does for one name, with the keys that it needs."""

    name: str
    schedule: str
    versions: str
    source_prefix: str
    new: _NewVersion | None = None
    """None to remove the schedule."""

    @classmethod
    def of(cls, name: str, new: _NewVersion | None = None) -> "_Change":
        return cls(name, schedule_key(name), versions_key(name), source_key(name, ""), new)


class Upload:
    """One try at storing a deploy. Nobody sees any of it before `commit`."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._id = broker, secrets.token_hex(8)
        self._changes: list[_Change] = []
        self._staged_keys: list[str] = []
        self._unsent: list[Argument] = []
        self._unsent_bytes = 0

    def store(self, definition: Definition, version: Version) -> None:
        name, plan = definition.plan.name, b"".join(pack_plan(definition.plan))
        source = zlib.compress(encode(Source.of(definition)))
        keys = staged_key(self._id, name, "schedule"), staged_key(self._id, name, "source")
        keep = versions_to_keep(len(source))
        new = _NewVersion(*keys, version.number, version.project, version.by, encode(version).decode(), keep)
        self._changes.append(_Change.of(name, new))
        self._staged_keys += keys
        self._unsent += *keys, encode(definition.rule), plan, source
        self._unsent_bytes += len(plan) + len(source)
        if self._unsent_bytes > _BYTES_AT_ONCE:
            self.flush()

    def remove(self, name: str) -> None:
        self._changes.append(_Change.of(name))

    def flush(self) -> None:
        """Stage what is not staged yet. This must come before `commit`."""
        if self._unsent:
            # Any copy of the broker that has a schedule can then tell which runs of it are genuine.
            self._broker.call("SETNX", Key.SEALING_KEY, new_sealing_key())
            self._broker.run("stage", _STAGED_TTL_S, *self._unsent)
            self._unsent, self._unsent_bytes = [], 0

    def commit(self, last_deploy: str) -> bool:
        """Safe to repeat. False, with nothing changed, if another deploy has come since `last_deploy`."""
        lives = _STAGED_TTL_S, _REMOVED_TTL_S
        reply = self._broker.run("deploy", self._id, last_deploy, asked_key(self._id), *lives, encode(self._changes))
        return bool(reply == b"ok")

    def discard(self) -> None:
        """Free what was staged and not stored, without waiting for it to expire."""
        if self._staged_keys:
            self._broker.call("UNLINK", *self._staged_keys)


def _unpack_source(packed: bytes | None) -> Source | None:
    return decode(zlib.decompress(packed), type=Source) if packed else None
