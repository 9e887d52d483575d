"""Units that wait for each other in a circle on one business date, so that none of them could ever end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal, NamedTuple

from jobnet.model.nodes import Node
from jobnet.model.plan import AwaitedDates, Plan
from jobnet.model.resolution import CannotStart, resolve, values_before_a_run
from jobnet.model.trees import sample_tree
from jobnet.text import printable

_Moment = tuple[str, int, Literal["start", "end"]]
"""A jobnet's name, the index of a unit in it, and which end of that unit."""
_MOST_SHOWN = 12


class JobnetWait(NamedTuple):
    """A job with `wait_for: {jobnet: …}`."""

    name: str
    """Of the jobnet that the job is in."""
    job: Node
    awaited: str
    unit: str
    needs_own_date: bool

    def __str__(self) -> str:
        return f"{self.name}/{self.job.path} waits for {self.awaited}{f'/{self.unit}' if self.unit else ''}"


class Circle(NamedTuple):
    waits: list[JobnetWait]
    """What each awaits cannot end before the next has, and the first follows the last."""

    @property
    def names(self) -> set[str]:
        return {wait.name for wait in self.waits}

    def __str__(self) -> str:
        steps = [str(wait) for wait in self.waits]
        if len(steps) > _MOST_SHOWN:
            steps[_MOST_SHOWN - 2 : -1] = [f"{len(steps) - _MOST_SHOWN + 1:,} more"]
        return printable(
            f"These wait for each other in a circle, so none could end: {'; '.join(steps)}. "
            "Remove a wait, give it `date: previous`, or name a `unit` that does not come after the other's wait."
        )


def jobnet_waits(plan: Plan) -> Iterator[JobnetWait]:
    """The plan's waits for jobnets. Where only the run settles the awaited name, that holds `NOT_YET_KNOWN`."""
    if not any(step.wait_jobnet for step in plan.root.walk()):
        return
    values = values_before_a_run(plan)
    for job in _waiting_jobs(sample_tree(plan)):
        dates, awaited = job.step.awaited_dates or AwaitedDates(), job.step.wait_jobnet
        with suppress(CannotStart):  # Such a job ends at once, and waits for nothing.
            awaited = resolve(job, "local", values).awaited if "${" in awaited else awaited
            yield JobnetWait(plan.name, job, awaited, dates.unit, dates.last == 0 and not dates.previous)


def find_circle(plans: Iterable[Plan]) -> Circle | None:
    """One circle among these plans, if there is any. Of several plans with one name, the last counts."""
    by_name = {plan.name: plan for plan in plans}
    waits = [wait for plan in by_name.values() for wait in jobnet_waits(plan) if wait.needs_own_date]
    roots = {name: sample_tree(by_name[name]) for name in _entangled(waits)}
    needs: dict[_Moment, list[_Moment]] = defaultdict(list)
    for name, root in roots.items():
        _add_order(name, root, needs)
    crossings: dict[tuple[_Moment, _Moment], JobnetWait] = {}
    for wait in waits:
        if wait.name in roots and wait.awaited in roots and (target := roots[wait.awaited].find(wait.unit)):
            end: _Moment = wait.name, wait.job.index, "end"
            needs[end].append((wait.awaited, target.index, "end"))
            crossings[end, needs[end][-1]] = wait
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return Circle([crossings[link] for link in pairwise(reversed(error.args[1])) if link in crossings])
    return None


def _waiting_jobs(node: Node) -> Iterator[Node]:
    if node.kind == "job":
        yield node
    elif node.kind == "for_each":
        for copy in node.expand():
            yield from _waiting_jobs(copy)
    else:
        holders = [n for n, step in enumerate(node.step.steps) if any(inner.wait_jobnet for inner in step.walk())]
        for child in node.expand(holders):
            yield from _waiting_jobs(child)


def _entangled(waits: list[JobnetWait]) -> list[str]:
    """The jobnets that could be in a circle if every wait were for a whole run. Mostly none, which saves the rest."""
    awaited: dict[str, list[str]] = defaultdict(list)
    awaiting: dict[str, list[str]] = defaultdict(list)
    for wait in waits:
        awaited[wait.name].append(wait.awaited)
        awaiting[wait.awaited].append(wait.name)
    return sorted(_behind_a_cycle(awaited) & _behind_a_cycle(awaiting))


def _behind_a_cycle(needs: Mapping[str, list[str]]) -> set[str]:
    sorter, left = TopologicalSorter(needs), set(needs)
    with suppress(CycleError):  # The sorter still gives all that no cycle blocks.
        sorter.prepare()
    while ready := sorter.get_ready():
        sorter.done(*ready)
        left.difference_update(ready)
    return left


def _add_order(name: str, node: Node, needs: dict[_Moment, list[_Moment]]) -> None:
    """A unit starts after its jobnet has started and its `after` have ended, and ends after all that is in it."""
    start: _Moment = name, node.index, "start"
    end: _Moment = name, node.index, "end"
    needs[end].append(start)
    children = list(node.expand()) if node.kind != "job" else []
    for child in children:
        needs[name, child.index, "start"] += [start, *((name, children[n].index, "end") for n in child.after)]
        needs[end].append((name, child.index, "end"))
        _add_order(name, child, needs)
