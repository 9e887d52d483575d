"""What a jobnet demands of its jobs. It is worked out here, so that jobnet's compiler does not vouch for itself."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.system.faults.chaos.jobnets import GROUPS, LOCAL_HOST, items_written

_EVERY_ITEM = sorted({item for code in range(100) for item in items_written(code)})


class Copy(NamedTuple):
    """Of a `for_each` over an output."""

    maker: str
    source: str | None
    """None for a `glob`, whose files are all there before its run."""
    item: str


@dataclass
class Demands:
    highest_success: int = 0
    retries: int = 0
    uses: str | None = None
    hosts: tuple = ()
    """Where it may run."""
    caps: tuple = ()
    """For each `max_parallel` above it: the group's path, the path of its child that holds this job, and the limit."""
    follows: frozenset = frozenset()
    """The jobs that must not be running when it starts."""
    needs: frozenset = frozenset()
    """Those of them that must have succeeded."""
    outranks: frozenset = frozenset()
    """The jobs that share its one place and have a lower priority."""
    copy: Copy | None = None


def demands_of(jobnet, files=()):
    """By the path of each job that has a command, or may come to be. `files` are those that its `glob` must find."""
    found = {}
    _expand(jobnet, "", Demands(), found, files)
    return found


def _expand(unit, path, above, found, files):
    """Returns the jobs in the unit, and those of them that have succeeded whenever the unit has."""
    if "wait_for" in unit:  # It has no process to be a witness.
        return set(), set()
    if agent := unit.get("exec_agent"):
        place = agent.partition("!")[0] or LOCAL_HOST
        above = replace(above, hosts=tuple(GROUPS.get(place, [place])))
    if not unit.keys() & {"for_each", "jobs"}:
        highest, retries = _last(unit["exit_codes"]["success"]), unit.get("retry", {}).get("times", 0)
        found[path] = replace(above, highest_success=highest, retries=retries, uses=unit.get("uses"))
        return {path}, {path}
    jobs, essential = {}, {}
    is_listed = isinstance(unit.get("for_each"), dict)
    source = None if files or not is_listed else f"{path.rpartition('/')[0]}/{unit['after'][0]}".lstrip("/")
    for name, (own_path, child) in _children(unit, path, files).items():
        after, cap = child.get("after", ()), unit.get("max_parallel")
        own = Demands(
            hosts=above.hosts,
            caps=(*above.caps, (path, own_path, cap)) if cap else above.caps,
            follows=above.follows.union(*(jobs[other] for other in after)),
            needs=above.needs.union(*(essential[other] for other in after if "when" not in child)),
            outranks=_outranked(unit, path, child),
            copy=Copy(path, source, name) if is_listed else None,
        )
        jobs[name], essential[name] = _expand(child, own_path, own, found, files)
        if child.get("when") == "failed" or source:
            essential[name] = set()
    return set().union(*jobs.values()), set().union(*essential.values())


def _children(unit, path, files):
    if "for_each" not in unit:
        return {name: (f"{path}/{name}".lstrip("/"), child) for name, child in unit["jobs"].items()}
    copy = {key: value for key, value in unit.items() if key not in ("for_each", "max_parallel", "after", "when")}
    items = (files or _EVERY_ITEM) if isinstance(unit["for_each"], dict) else range(1, _last(unit["for_each"]) + 1)
    return {item: (f"{path}[{item}]", copy) for item in items}


def _outranked(unit, path, job):
    rivals = unit["jobs"] if path.endswith("ranked") else {}
    return frozenset(f"{path}/{name}" for name, rival in rivals.items() if rival["priority"] < job["priority"])


def _last(numbers):
    return int(numbers.partition("..")[2])
