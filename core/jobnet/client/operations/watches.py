"""What there is to say of schedules that start on files: whether they fit the cluster, and how each file stands."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from jobnet.broker.stores.memory import read_memory
from jobnet.broker.stores.pauses import read_pauses
from jobnet.broker.stores.watches import WatchState, WatchStore
from jobnet.client.operations.connection import Connection
from jobnet.client.schedule_status import FileStatus, WatchStatus
from jobnet.errors import InputError
from jobnet.model.deploys import Definition
from jobnet.model.patterns import fits
from jobnet.model.runs import file_run_id
from jobnet.model.schedule import FILE_VARIABLE, OnFile, Schedule
from jobnet.model.times import format_duration
from jobnet.model.watches import Delay, KnownFile, WatchReport, path_text
from jobnet.text import UNPRINTABLE, counted, listed, quoted, suggestion


def check_deploy(connection: Connection, definitions: Sequence[Definition], projects: Mapping[str, str]) -> list[str]:
    """The warnings. Raises for a watch that could never work."""
    watching: dict[str, list[str]] = {}
    for own in definitions:
        if own.rule and own.rule.on_file:
            if FILE_VARIABLE in own.overrides:
                raise InputError(f"Each run of {own.plan.name} has its own {FILE_VARIABLE}, so a deploy cannot set it.")
            watching.setdefault(own.rule.on_file.host, []).append(own.plan.name)
    return [*_about_hosts(connection, watching), *_not_allowed(connection, definitions, projects)] if watching else []


def _not_allowed(
    connection: Connection, definitions: Sequence[Definition], projects: Mapping[str, str]
) -> Iterator[str]:
    _, settings = connection.runs.manager()
    for own in definitions:
        name, rule = own.plan.name, own.rule and own.rule.on_file
        confinement = settings and settings.projects.get(projects[name])
        if rule and confinement and (refusal := confinement.refusal(projects[name], rule.host, own.plan.root.user)):
            yield f"{refusal} Until then, no file starts a run of {name}."


def _about_hosts(connection: Connection, watching: dict[str, list[str]]) -> Iterator[str]:
    (_, settings), known = connection.runs.manager(), connection.hosts.names()
    for host, names in watching.items():
        if settings and (members := settings.host_groups.get(host)):
            raise InputError(
                f"{listed(names)} would watch on {host}, which is a host group. Name one host, such as {members[0]}."
            )
        if host not in known:
            fix = suggestion(host, known)
            yield f"No agent has ever served {host}. Until one does, no file starts a run of {listed(names)}.{fix}"


def fitting_path(name: str, rule: OnFile, path: str) -> bytes:
    """A path that an operator has named for a run of this schedule."""
    if "\0" in path or not fits(rule.glob.encode(), given := _as_bytes(path)):
        raise InputError(f"{name} starts only on files that fit {rule.glob}, which {quoted(path)} does not.")
    return given


class WatchFacts:
    """Read once, for any number of schedules."""

    def __init__(self, connection: Connection, schedules: Sequence[Schedule], now: int) -> None:
        self._connection, self._store = connection, WatchStore(connection.broker)
        names = [own.name for own in schedules if own.rule and own.rule.on_file]
        self._watches = self._store.of_schedules(names)
        self._states = self._store.states(self._watches.values(), now)

    def status(self, schedule: Schedule) -> WatchStatus | None:
        if not schedule.rule or not (rule := schedule.rule.on_file):
            return None
        report, trouble = self._state(schedule, rule)
        waiting = [self._delayed(schedule, rule, path, delay) for path, delay in report.first_delayed]
        counts = report.matching, report.delayed
        return WatchStatus(
            rule.host, rule.glob, rule.existing, rule.settle_ms / 1000, trouble or None, *counts, waiting
        )

    def about_file(self, schedule: Schedule, given: str) -> FileStatus:
        if not schedule.rule or not (rule := schedule.rule.on_file):
            raise InputError(f"{schedule.name} does not start on files. `jobnet schedule list` says how it starts.")
        if not fits(rule.glob.encode(), path := _as_bytes(given)):
            dot = ' A name that starts with "." fits only if the pattern\'s does.' * (b"/." in path)
            return FileStatus(path_text(path), "unmatched", None, f"It does not fit {rule.glob}.{dot}")
        report, trouble = self._state(schedule, rule)
        if delay := dict(report.first_delayed).get(path):
            return self._delayed(schedule, rule, path, delay)
        if known := self._store.known(rule.host, schedule.name, [path]).get(path):
            return self._known(schedule.name, path, known)
        unnamed = report.delayed - len(report.first_delayed)
        seen = (
            f"It may be one of {counted(unnamed, 'more file')} in line." if unnamed else f"{rule.host} has not seen it."
        )
        escapes = " If a backslash in it stands for a byte or a line end, quote it as $'…'." * (b"\\" in path)
        return FileStatus(path_text(path), "unseen", None, f"It has started no run. {trouble or seen}{escapes}")

    def _state(self, schedule: Schedule, rule: OnFile) -> WatchState:
        if (watch := self._watches.get(schedule.name)) and (watch.host, watch.glob) == (rule.host, rule.glob):
            return self._states[schedule.name]
        return WatchState(WatchReport(), self._obstacle and f"The watch has not begun. {self._obstacle}")

    def _known(self, name: str, path: bytes, known: KnownFile) -> FileStatus:
        if known.is_ignored:
            by_hand = f"`jobnet schedule run {shlex.quote(name)} --file {_shell_word(path)}`"
            message = f"It was there before the watch began, and `existing` was ignore. {by_hand} starts a run for it."
            return FileStatus(path_text(path), "ignored", None, message)
        run = file_run_id(name, path, known.stamp)
        how = f"({record.state})" if (record := self._connection.runs.find(run)) else "(no longer kept)"
        message = f"It started run {run} {how}, and starts another only if it changes."
        return FileStatus(path_text(path), "started", run, message)

    def _delayed(self, schedule: Schedule, rule: OnFile, path: bytes, delay: Delay) -> FileStatus:
        if delay == "changing":
            message = f"It has not yet been unchanged for {format_duration(rule.settle_ms)}."
        elif delay == "open":
            message = f"A process on {rule.host} has it open for writing."
        elif schedule.paused_by is not None:
            message = "It starts its run when the schedule is resumed."
        else:
            message = self._obstacle or "It has settled, and is in line for its run."
        return FileStatus(path_text(path), delay, None, message)

    @cached_property
    def _obstacle(self) -> str:
        """What keeps every file from starting a run."""
        if read_pauses(self._connection.broker).since is not None:
            return "The cluster is paused."
        if not self._connection.runs.manager()[0]:
            return "No manager is up."
        return "The broker is full. See `jobnet health`." if read_memory(self._connection.broker).share >= 1 else ""


def _as_bytes(path: str) -> bytes:
    try:
        return path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{quoted(path)} is not a file's path.") from None


def _shell_word(path: bytes) -> str:
    """A word that can be printed, and that bash reads back as exactly this path."""
    if not UNPRINTABLE.search(text := path.decode(errors="surrogateescape")):
        return shlex.quote(text)
    escaped = re.sub(rb"[^ -~]|['\\]", lambda found: b"\\x%02x" % found[0][0], path)
    return f"$'{escaped.decode()}'"
