"""The cluster's limits, random jobnets that press on them, and what each jobnet demands of its jobs."""

from dataclasses import dataclass, field

_CLASSES = {"one": {"max_running": 1, "max_waiting": 12}, "few": {"max_running": 3}, "lone": {"max_running": 1}}
HOSTS = {
    "east": {"max_running": 6, "classes": _CLASSES},
    "west": {"max_running": 5, "classes": _CLASSES},
    "small": {"max_running": 4, "max_waiting": 40, "classes": _CLASSES},
}
MAX_OUTPUT = 2**20
RESOURCES = {"db": 3, "tape": 2}
_DEEPEST = 2
_BRIEF = "sleep 0.03"
_LONGER = "[ $((code % 8)) != 0 ] || sleep 0.3"
_LONG = "[ $((code % 8)) != 0 ] || sleep 2"


def random_jobnet(rng, name, witness):
    return {"name": name, "exec_agent": rng.choice(list(HOSTS)), **_jobnet(rng, witness, 0)}


def _jobnet(rng, witness, depth):
    units = {}
    for name in "abcde"[: rng.randint(2, 5 - depth)]:
        nests = depth < _DEEPEST and rng.random() < 0.25
        unit = _jobnet(rng, witness, depth + 1) if nests else _job(rng, witness)
        if rng.random() < (0.3 if nests else 0.6):
            unit["for_each"] = f"1..{rng.randint(2, 3 if nests else 30 >> depth)}"
        if unit.keys() & {"for_each", "jobs"} and rng.random() < 0.4:
            unit["max_parallel"] = rng.randint(1, 4)
        earlier = [other for other in units if units[other].get("when") != "failed"]
        if earlier and rng.random() < 0.6:
            unit["after"] = rng.sample(earlier, rng.randint(1, min(2, len(earlier))))
            unit |= rng.choices([{}, {"when": "always"}, {"when": "failed"}], [7, 2, 1])[0]
        units[name] = unit
    return {"jobs": units}


def _job(rng, witness):
    """Each attempt has an exit code of its own from 0 to 99, so a result given to the wrong one shows."""
    uses = rng.choice(list(RESOURCES)) if rng.random() < 0.15 else None
    work = rng.choices([":", _BRIEF, _LONGER, _LONG], [0 if uses else 50, 35, 10, 5])[0]
    code = f"$((({rng.randrange(100)} + ${{JOBNET_ITEM:-0}} * 7 + JOBNET_ATTEMPT * 31) % 100))"
    job = {
        "command": witness.command(code, work),
        "exit_codes": {"success": f"0..{rng.choices([99, 95, 70], [6, 3, 1])[0]}"},
        "exec_agent": rng.choice(["", *HOSTS]) + rng.choices(["", "!few", "!one", "!none"], [60, 30, 9, 1])[0],
    }
    if rng.random() < 0.6:
        causes = ["failed", *rng.sample(["failed_to_start", "timeout"], rng.randint(0, 2))]
        job["retry"] = {"times": rng.randint(1, 3), "delay": rng.choice(["0s", "0.1s"]), "on": causes}
    if uses:
        job["uses"] = uses
    if work == _LONG and rng.random() < 0.3:
        job["timeout"] = "0.5s"
    return job


@dataclass
class Demands:
    """What the file says of one job. Worked out here, so that jobnet's compiler does not vouch for itself."""

    highest_success: int = 0
    uses: str | None = None
    caps: tuple = ()
    """For each `max_parallel` above it: the group's path, the path of its child that holds this job, and the limit."""
    follows: frozenset = field(default_factory=frozenset)
    """The jobs that must not be running when it starts."""
    needs: frozenset = field(default_factory=frozenset)
    """Those of them that must have succeeded."""


def demands_of(jobnet):
    """By the path of each job that has a command."""
    found = {}
    _expand(jobnet, "", Demands(), found)
    return found


def _expand(unit, path, above, found):
    """Returns the jobs in the unit, and those of them that have succeeded whenever the unit has."""
    if "wait_for" in unit:  # It has no process to be a witness.
        return set(), set()
    if not unit.keys() & {"for_each", "jobs"}:
        highest = _last(unit["exit_codes"]["success"])
        found[path] = Demands(highest, unit.get("uses"), above.caps, above.follows, above.needs)
        return {path}, {path}
    jobs, essential = {}, {}
    for name, (own_path, child) in _children(unit, path).items():
        after, cap = child.get("after", ()), unit.get("max_parallel")
        own = Demands(
            caps=(*above.caps, (path, own_path, cap)) if cap else above.caps,
            follows=above.follows.union(*(jobs[other] for other in after)),
            needs=above.needs.union(*(essential[other] for other in after if "when" not in child)),
        )
        jobs[name], essential[name] = _expand(child, own_path, own, found)
        if child.get("when") == "failed":
            essential[name] = set()
    return set().union(*jobs.values()), set().union(*essential.values())


def _children(unit, path):
    if "for_each" not in unit:
        return {name: (f"{path}/{name}".lstrip("/"), child) for name, child in unit["jobs"].items()}
    copy = {key: value for key, value in unit.items() if key not in ("for_each", "max_parallel", "after", "when")}
    return {item: (f"{path}[{item}]", copy) for item in range(1, _last(unit["for_each"]) + 1)}


def _last(numbers):
    return int(numbers.partition("..")[2])
