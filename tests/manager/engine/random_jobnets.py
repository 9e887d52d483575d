"""Small jobnets that use every key which the engine acts on."""

RESOURCES = {"db": 2, "tape": 1}
DATE, CLOCK_TIME, CLOCK_INSTANT = "1970-01-01", "00:17", 1_020_000
"""In UTC that time comes 20 seconds after a bench starts."""


def random_jobs(chance, depth=0):
    """In shuffled order, so that `after` also names units further down the file."""
    jobs = {}
    for number in range(chance.randint(1, 5 - depth)):
        unit = {"jobs": random_jobs(chance, depth + 1)} if depth < 2 and chance.random() < 0.25 else random_job(chance)
        if after := chance.sample(list(jobs), min(len(jobs), chance.choice([0, 1, 1, 1, 2]))):
            unit |= {"after": after, "when": chance.choice(["succeeded"] * 3 + ["failed", "always", "always"])}
            if len(after) == 1 and chance.random() < 0.2 and not {"jobs", "for_each", "wait_for"} & set(jobs[after[0]]):
                unit["when"] = {"exit_code": 1}
        if chance.random() < 0.2:
            unit["for_each"] = f"1..{chance.randint(1, 3)}"
        if {"jobs", "for_each"} & set(unit) and chance.random() < 0.5:
            unit["max_parallel"] = chance.randint(1, 2)
        if chance.random() < 0.08:
            unit["not_before"] = CLOCK_TIME
        if chance.random() < 0.1:
            unit["deadline"] = chance.choice([CLOCK_TIME, "3s"])
        jobs[f"u{number}"] = unit | ({"hold": True} if chance.random() < 0.05 else {})
    return dict(chance.sample(list(jobs.items()), len(jobs)))


def take_items_from_outputs(chance, jobs, names):
    """Make some units a `for_each` over an output of a job in their `after`."""
    for unit in jobs.values():
        take_items_from_outputs(chance, unit.get("jobs", {}), names)
    tested = {unit["after"][0] for unit in jobs.values() if isinstance(unit.get("when"), dict)}
    sources = set()
    for name, unit in jobs.items():
        plain = [own for own in unit.get("after", ()) if "outputs" in jobs[own] and "for_each" not in jobs[own]]
        if plain and name not in tested | sources and chance.random() < 0.7:
            sources.add(source := chance.choice(plain))
            unit["for_each"] = {"output": (output := next(names))}
            jobs[source]["outputs"] = [*jobs[source]["outputs"], output]


def corrected(chance, jobs):
    """The same units in the same order, some of which do something else."""
    changed = {}
    for name, unit in jobs.items():
        changed[name] = unit = dict(unit)
        if "jobs" in unit:
            unit["jobs"] = corrected(chance, unit["jobs"])
            unit |= chance.choice([{}, {"max_parallel": 9}])
        elif "wait_for" not in unit:
            unit |= chance.choice([{}, {"command": "corrected"}, {"uses": "tape"}, {"exec_agent": "b"}])
    return changed


def random_job(chance):
    job = {"exec_agent": chance.choice(["a", "b"])}
    if chance.random() < 0.25:
        job["retry"] = {
            "times": 2,
            "delay": chance.choice(["0s", "3s"]),
            "on": ["failed", "failed_to_start", "timeout"],
        }
    if chance.random() < 0.08:
        return job | {"wait_for": chance.choice([{"file": "/in"}, {"jobnet": "one"}]), "timeout": "9s"}
    if chance.random() < 0.3:
        job["uses"] = chance.choice(list(RESOURCES))
    return job | {"exit_codes": {"warning": 1}, "outputs": ["FROM"]}
