"""The writes of one commit, gathered before `Leader.commit` sends them as one script, all or none."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.json import encode

from jobnet.broker.keys import FILE_WAIT, HostKey, Key, host_prefix, refusals_key
from jobnet.broker.stores.answers import answering
from jobnet.broker.stores.notices import posting
from jobnet.broker.transport.connection import Argument
from jobnet.model.messages import Answer, Attempt, Ended, Refusal, run_of
from jobnet.model.notices import Notice
from jobnet.model.placement import is_class_name
from jobnet.model.records import ManagerSettings

_MOST_ARGUMENTS = 2000  # Lua's `unpack` fails at 8,000.
_RECENT_REFUSALS = 100


class Commit:
    def __init__(self, when_full: bool = False) -> None:
        self.when_full = when_full
        """Go on even if the broker is out of memory. Only for writes that are small or that make room."""
        self.arguments: list[Argument] = []

    def __bool__(self) -> bool:
        return bool(self.arguments)

    def add(self, *command: Argument) -> None:
        self.arguments.append(len(command))
        self.arguments += command

    def add_first(self, *command: Argument) -> None:
        self.arguments[:0] = [len(command), *command]

    def add_many(self, name: str, key: str, values: Sequence[Argument]) -> None:
        for start in range(0, len(values), _MOST_ARGUMENTS):
            self.add(name, key, *values[start : start + _MOST_ARGUMENTS])

    def settings(self, settings: ManagerSettings) -> None:
        self.add("SET", Key.SETTINGS, encode(settings))

    def handled(self, stream: str, entries: Sequence[bytes]) -> None:
        """Delete what was read, in the commit that stores what followed from it."""
        self.add_many("XDEL", stream, entries)

    def answer(self, request: str, answer: Answer) -> None:
        for command in answering(request, answer):
            self.add(*command)

    def notice(self, notice: Notice) -> None:
        self.add(*posting(notice))

    def refusals(self, refusals: Sequence[Refusal]) -> None:
        fields = (f"{r.host} {r.class_name if is_class_name(r.class_name) else ''} {r.reason}" for r in refusals)
        for field, count in Counter(fields).items():
            self.add("HINCRBY", Key.REFUSALS, field, count)
        lists = defaultdict[str, list[Refusal]](list, {Key.RECENT_REFUSALS: list(refusals)})
        for refusal in refusals:
            lists[refusals_key(refusal.host)].append(refusal)
        for key, own in lists.items():
            self.add("LPUSH", key, *map(encode, own[-_RECENT_REFUSALS:]))
            self.add("LTRIM", key, 0, _RECENT_REFUSALS - 1)

    def send(self, host: str, attempts: Sequence[Attempt], keep_ms: int) -> None:
        self.add("add_host", host_prefix(host), host)
        self.add("HSET", HostKey.AGENT.of(host), "keep", keep_ms)
        self.add_many("SADD", HostKey.RUNS.of(host), list({run_of(attempt.id) for attempt in attempts}))
        parts = ((one.id, _class_and_terms(one), encode(one)) for one in attempts)
        self.add("send", host_prefix(host), *(part for triple in parts for part in triple))

    def reorder(self, host: str, priorities: Sequence[tuple[str, int]]) -> None:
        self.add("reorder", host_prefix(host), *(part for pair in priorities for part in pair))

    def marker(self, host: str, prefix: str, stands: bool) -> None:
        self.add("SADD" if stands else "SREM", HostKey.MARKERS.of(host), prefix)

    def stop(self, host: str, ends_if_unstarted: Sequence[Ended]) -> None:
        self.add("stop", host_prefix(host), *_with_ids(ends_if_unstarted))

    def give_up(
        self, host: str, ends_if_unstarted: Sequence[Ended], last_heard: bytes, detail: str, in_doubt: bool = False
    ) -> None:
        """Attempts that are `in_doubt` are `lost` at once, and end so only if their host later finds them unstarted."""
        step = "give_up_in_doubt" if in_doubt else "give_up"
        self.add(step, host_prefix(host), host, last_heard, detail, *_with_ids(ends_if_unstarted))


def _class_and_terms(attempt: Attempt) -> str:
    """As `phases.lua` reads them."""
    if not attempt.command:
        return FILE_WAIT
    terms = "now" if attempt.from_group else attempt.priority
    return f"{attempt.class_name} {terms}" if terms else attempt.class_name


def _with_ids(ends: Sequence[Ended]) -> list[Argument]:
    return [part for ended in ends for part in (ended.attempt, encode(ended))]
