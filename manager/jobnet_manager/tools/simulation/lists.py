"""The lists that simulated jobs write for a `for_each`, which no simulation can know."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Literal

from jobnet.errors import InputError
from jobnet.model.item_lists import MAX_ITEMS, pack_items, split
from jobnet.model.messages import Ended
from jobnet.model.plan import Plan
from jobnet.text import counted, quoted, suggestion
from jobnet_manager.engine import Engine, Unit

_Basis = Literal["told", "earlier", "nothing"]


def parse_counts(texts: Sequence[str]) -> dict[str, int]:
    """The number of items in each list, from words such as `FILES=200`."""
    counts = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.partition("="))
        if not (name and number.isascii() and number.isdigit() and len(number) < 10 and int(number) <= MAX_ITEMS):
            raise InputError(
                f"--items takes an output and a number from 0 to {MAX_ITEMS:,}, as in FILES=200, not {quoted(text)}."
            )
        counts[name] = int(number)
    return counts


def require_lists(counts: Mapping[str, int], plans: Sequence[Plan]) -> None:
    known = {name for plan in plans for step in plan.root.walk() for name in step.lists}
    for name in counts:
        if name not in known:
            raise InputError(f"--items: no `for_each` takes its items from {quoted(name)}.{suggestion(name, known)}")


class AssumedLists:
    """Chooses each list, and remembers on what basis, so that a report can say what it assumed."""

    def __init__(self, engine: Engine, counts: Mapping[str, int]) -> None:
        self._engine, self._counts = engine, counts
        self._assumed: dict[tuple[str, str, str, _Basis], set[int]] = {}
        """The lengths of the lists, by the run's name, the job's pattern, the output and the basis."""

    def add_to(self, ended: Ended, job: Unit, earlier: Mapping[str, Sequence[str]]) -> Ended:
        """The end of a job that is under way, with its lists. Their pieces go to the engine now."""
        if not job.step.lists or ended.state:
            return ended
        chosen = {name: self._choose(job, name, earlier.get(name)) for name in job.step.lists}
        ended.lists = {name: pack_items(items) for name, items in chosen.items() if items}
        pieces, ended = split(ended)
        for piece in pieces:
            self._engine.observe(job.record.host or "", piece, 0)
        return ended

    def _choose(self, job: Unit, name: str, earlier: Sequence[str] | None) -> Sequence[str]:
        """As many items as were asked for, or else those of an earlier run, or else one."""
        basis: _Basis = "told" if name in self._counts else "nothing" if earlier is None else "earlier"
        length = self._counts.get(name, 1 if earlier is None else len(earlier))
        items = dict.fromkeys((earlier or ())[:length])
        made_up = (item for number in count(1) if (item := f"item{number}") not in items)
        self._assumed.setdefault((job.run.record.name, job.pattern, name, basis), set()).add(length)
        return [*items, *islice(made_up, length - len(items))]

    def sentences(self) -> Iterator[str]:
        for (run, job, name, basis), lengths in self._assumed.items():
            items = counted(max(lengths), "item")
            text = f"The list {name} of {run}/{job} is taken to have {'up to ' * (len(lengths) > 1)}{items}"
            if basis == "told":
                yield f"{text}, as --items says."
            else:
                why = "as in an earlier run" if basis == "earlier" else "as no earlier run tells how many"
                yield f"{text}, {why}. --items {name}=N changes that."
