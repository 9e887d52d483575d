"""The cluster's limits, and random jobnets that press on them."""

from tests.system.faults.chaos.partner import SETTLE

_CLASSES = {"one": {"max_running": 1, "max_waiting": 12}, "few": {"max_running": 3}, "lone": {"max_running": 1}}
HOSTS = {
    "east": {"max_running": 6, "classes": _CLASSES},
    "west": {"max_running": 5, "classes": _CLASSES},
    "small": {"max_running": 4, "max_waiting": 40, "classes": _CLASSES},
}
LOCAL_HOST = "east"
GROUPS = {"pair": ["east", "small"], "any": list(HOSTS)}
MAX_OUTPUT = 2**20
RESOURCES = {"db": 3, "tape": 2}
ON_FILE = "partner"
"""The name of the one jobnet that is deployed."""
_DEEPEST = 2
_BRIEF = "sleep 0.03"
_LONGER = "[ $((code % 2)) != 0 ] || sleep 0.3"
_LONG = "[ $((code % 8)) != 0 ] || sleep 2"


def random_jobnet(rng, name, witness):
    return {"name": name, "exec_agent": rng.choice([*HOSTS, *GROUPS]), **_jobnet(rng, witness, name)}


def glob_jobnet(rng, name, witness, folder):
    """It waits for the files in a folder, and reads each."""
    arrive = {"wait_for": {"glob": f"{folder}/*.csv", "settle": SETTLE}, "outputs": ["FILES"]}
    each = _job(rng, witness, _read("JOBNET_ITEM")) | {"after": ["arrive"], "for_each": {"output": "FILES"}}
    return {"name": name, "exec_agent": rng.choice([*HOSTS, *GROUPS]), "jobs": {"arrive": arrive, "each": each}}


def on_file_jobnet(witness, folder):
    """Its runs come back whole after a restore, so nothing excuses its `uses` and `max_parallel`."""
    read = {"command": witness.command(_read("JOBNET_FILE"), _LONGER), "exit_codes": {"success": "0..95"}}
    watch = {"host": "west", "glob": f"{folder}/*.csv", "existing": "run", "settle": SETTLE}
    load = read | {"after": ["read"], "for_each": "1..3", "max_parallel": 2, "uses": "tape"}
    schedule = {"on_file": watch, "timezone": "UTC"}
    jobs = {"read": read, "load": load}
    return {"name": ON_FILE, "schedule": schedule, "overlap": "allow", "exec_agent": "any", "jobs": jobs}


def items_written(code):
    """The list of a source that exited with this code. It may be empty, and differs from attempt to attempt."""
    return [str(item) for item in range(code % 3 + 1, code % 3 + 1 + code % 5)]


def _read(variable):
    return f'$(tail -n 1 "${variable}")'


def _jobnet(rng, witness, place, depth=0):
    units = {}
    for name in "abcde"[: rng.randint(2, 5 - depth)]:
        shape = rng.choices([_jobnet, _listed, _ranked, None], [22 * (depth < _DEEPEST), 10, 5, 63])[0]
        unit = shape(rng, witness, f"{place}_{name}", depth + 1) if shape else _job(rng, witness)
        if rng.random() < (0.3 if shape else 0.6):
            unit["for_each"] = f"1..{rng.randint(2, 3 if shape else 24 >> depth)}"
        if unit.keys() & {"for_each", "jobs"} and rng.random() < 0.4:
            unit["max_parallel"] = rng.randint(1, 4)
        if rng.random() < 0.3:
            unit["priority"] = rng.randint(-2, 2)
        earlier = [other for other in units if units[other].get("when") != "failed"]
        if earlier and rng.random() < 0.6:
            unit["after"] = rng.sample(earlier, rng.randint(1, min(2, len(earlier))))
            unit |= rng.choices([{}, {"when": "always"}, {"when": "failed"}], [7, 2, 1])[0]
        units[name] = unit
    return {"jobs": units}


def _listed(rng, witness, place, _):
    """A source, and a copy for each item that it writes."""
    output = place.upper()
    write = f'seq -f {output}=%g $((code % 3 + 1)) $((code % 3 + code % 5)) >> "$JOBNET_OUTPUT"'
    each = _job(rng, witness) | {"after": ["list"], "for_each": {"output": output}}
    if rng.random() < 0.4:
        each["max_parallel"] = rng.randint(1, 2)
    return {"jobs": {"list": _job(rng, witness, first=write) | {"outputs": [output]}, "each": each}}


def _ranked(rng, witness, *_):
    """Jobs that become ready together and have one place, so that only their priorities decide their order."""
    ranks = zip("xyz", rng.sample(range(-5, 6), 3), strict=True)
    jobs = {name: _job(rng, witness) | {"priority": rank, "exec_agent": rng.choice([*HOSTS])} for name, rank in ranks}
    return {"jobs": {"ranked": {"max_parallel": 1, "jobs": jobs}}}


def _job(rng, witness, code=None, first=":"):
    """Each attempt has an exit code of its own from 0 to 99, so a result given to the wrong one shows."""
    uses = rng.choice(list(RESOURCES)) if rng.random() < 0.15 else None
    work = rng.choices([":", _BRIEF, _LONGER, _LONG], [0 if uses else 35, 30, 25, 10])[0]
    code = code or f"$((({rng.randrange(100)} + ${{JOBNET_ITEM:-0}} * 7 + JOBNET_ATTEMPT * 31) % 100))"
    class_name = rng.choices(["", "!few", "!one", "!none"], [60, 30, 9, 1])[0]
    # A group waits out `--host-timeout` for a class that no member has, which in most modes outlasts the night.
    places = list(HOSTS) if class_name == "!none" else ["", *HOSTS, *GROUPS]
    job = {
        "command": witness.command(code, f"{first}; {work}"),
        "exit_codes": {"success": f"0..{rng.choices([99, 95, 70], [6, 3, 1])[0]}"},
        "exec_agent": rng.choice(places) + class_name,
    }
    if rng.random() < 0.6:
        causes = ["failed", *rng.sample(["failed_to_start", "timeout"], rng.randint(0, 2))]
        job["retry"] = {"times": rng.randint(1, 3), "delay": rng.choice(["0s", "0.1s"]), "on": causes}
    if uses:
        job["uses"] = uses
    if work == _LONG and rng.random() < 0.3:
        job["timeout"] = "0.5s"
    return job
