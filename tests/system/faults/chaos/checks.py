"""The promises, as checks of the evidence. Each yields its violations in words.

Nothing excuses a second start, a passed class or host limit, a wrong exit code or output, an unended run or a
leftover slot. The harsh mode has these excuses, each for the attempts or runs concerned and no others:

- A killed keeper or a host given up on can leave an attempt with no exit code. It must then be `lost` or `killed`.
- An attempt that was given up on has ended for its jobnet. It no longer counts for `max_parallel`, and may start late.
- A restore forgets the runs submitted since its copy, and attempts sent since then need have no report.
- From the restore on, those attempts do not count for `uses`, `max_parallel` or order: the manager cannot know of them.
- An attempt that the copy has as unstarted may be withdrawn before its host says that it ran. The same then holds for
  it, and a give-up may have left it `failed_to_start`.

In either mode, an attempt that held a slot when its host's journal was damaged may be left with no exit code.
"""

from collections import Counter, defaultdict

from tests.system.faults.chaos.evidence import given_up_on
from tests.system.faults.chaos.jobnets import HOSTS, MAX_OUTPUT, RESOURCES


def single_start(evidence):
    starts = Counter(sighting.attempt for sighting in evidence.sightings if sighting.exit_code is None)
    yield from (f"{attempt} started {count} times" for attempt, count in starts.items() if count > 1)


def host_limits(evidence):
    def places(sighting):
        yield sighting.host, sighting.attempt, HOSTS[sighting.host]["max_running"]

    return _overruns(evidence, places, {})


def class_limits(evidence):
    def places(sighting):
        if name := sighting.class_name:
            limit = HOSTS[sighting.host]["classes"].get(name, {"max_running": 0})["max_running"]
            yield f"{sighting.host}!{name}", sighting.attempt, limit

    return _overruns(evidence, places, {})


def resources(evidence):
    def places(sighting):
        if uses := _demands(evidence, sighting.attempt).uses:
            yield uses, sighting.attempt, RESOURCES[uses]

    return _overruns(evidence, places, unknown_to_the_manager(evidence))


def max_parallel(evidence):
    def places(sighting):
        for group, child, limit in _demands(evidence, sighting.attempt).caps:
            yield f"{sighting.attempt.run}/{group}", child, limit

    return _overruns(evidence, places, unknown_to_the_manager(evidence) | dict.fromkeys(_given_up(evidence), 0))


def order(evidence):
    unknown, given_up = unknown_to_the_manager(evidence), _given_up(evidence)
    outcomes = defaultdict(dict)  # By job and attempt: its exit code, or None while it runs.
    for at, (attempt, _, _, code) in enumerate(evidence.sightings):
        outcomes[attempt.run, attempt.path][attempt] = code
        if code is not None or attempt in given_up or unknown.get(attempt, at + 1) <= at:
            continue
        demands = _demands(evidence, attempt)
        for path in demands.follows:
            tries = outcomes[attempt.run, path]
            known = [other for other in tries if unknown.get(other, at + 1) > at]
            yield from (f"{attempt} started while {other} ran" for other in known if tries[other] is None)
            last = max((other.number for other in known), default=0)
            if path in demands.needs and not any(
                other.number >= last and own is not None and own <= _demands(evidence, other).highest_success
                for other, own in tries.items()
            ):
                yield f"{attempt} started though {path} had not succeeded"


def unstarted_never_ran(evidence):
    ran = {sighting.attempt for sighting in evidence.sightings}
    for attempt in ran.intersection(evidence.reports):
        for record in evidence.reports[attempt]:
            if record.state == "failed_to_start" and not _withdrawn_in_ignorance(evidence, attempt, record):
                yield f"{attempt} ran, and is reported as failed to start ({record.reason})"


def exit_codes(evidence):
    ran = {sighting.attempt: sighting.exit_code for sighting in evidence.sightings}
    forgotten = set().union(*(restore.sends for restore in evidence.restores))
    yield from (f"{attempt} ran, and has no report" for attempt in ran.keys() - evidence.reports.keys() - forgotten)
    for attempt, records in evidence.reports.items():
        for record in records:
            may_lack_code = evidence.harsh or attempt in evidence.unrecorded
            if not _tells_the_truth(record, attempt in ran, ran.get(attempt), may_lack_code):
                seen = f"exited with {ran[attempt]}" if attempt in ran else "never ran"
                yield f"{attempt} {seen}, and is reported {record.state} with {record.exit_code}"


def output_kept(evidence):
    for attempt, records in evidence.reports.items():
        tail = evidence.tails.get(attempt)
        for record in records:
            if record.state in ("succeeded", "failed") and not _is_its_output(tail, attempt, record.exit_code):
                yield f"{attempt} exited with {record.exit_code}, and its output is kept as {tail!r}"


def runs_end(evidence):
    for run in evidence.acknowledged - evidence.runs.keys() - _forgotten_runs(evidence):
        yield f"{run} was acknowledged, and is forgotten"
    yield from (f"{run.id} is still {run.state}" for run in evidence.runs.values() if not run.has_ended)


def one_run_per_key(evidence):
    keys = Counter(run.name for run in evidence.runs.values())
    yield from (f"the key {key} started {count} runs" for key, count in keys.items() if count > 1)


def nothing_left_over(evidence):
    yield from evidence.leftovers


def others_end_on_time(evidence):
    for episode in evidence.episodes:
        for run, state in episode.bystanders.items():
            if state != "succeeded":
                yield f"beside {episode.kind}, the bystander {run} was left {state}"


def troubles_are_handled(evidence):
    for episode in evidence.episodes:
        if episode.overdue:
            yield f"{episode.kind} waited in vain for {episode.overdue}"
        yield from (f"during {episode.kind}, {what}" for what in episode.forbidden)


def no_process_outlives_its_slot(evidence):
    for episode in evidence.episodes:
        yield from (f"{path} began beside a process of a killed job" for path in episode.found_survivors)


def output_bounded(evidence):
    for episode in evidence.episodes:
        if episode.output_bytes > MAX_OUTPUT:
            yield f"a flood left {episode.output_bytes:,} bytes, where max_output is {MAX_OUTPUT:,}"


CHECKS = (
    single_start,
    host_limits,
    class_limits,
    resources,
    max_parallel,
    order,
    unstarted_never_ran,
    exit_codes,
    output_kept,
    runs_end,
    one_run_per_key,
    nothing_left_over,
    others_end_on_time,
    troubles_are_handled,
    no_process_outlives_its_slot,
    output_bounded,
)


def violations(evidence):
    return [f"{check.__name__}: {violation}" for check in CHECKS for violation in check(evidence)]


def unknown_to_the_manager(evidence):
    """Attempts that a restore hid from the manager, each with the number of sightings before that."""
    unknown = {}
    for restore in reversed(evidence.restores):
        for attempt in restore.starts:
            withdrawn = (
                record.reported_late or (record.reason in ("host_unreachable", "requested") and not record.pid)
                for record in evidence.reports.get(attempt, ())
            )
            if attempt in restore.sends or any(withdrawn):
                unknown[attempt] = restore.at
    return unknown


def _overruns(evidence, places, uncounted_from):
    """`places` gives each limit that a sighting counts against: its name, who holds the place, and its size."""
    held = defaultdict(dict)
    for at, sighting in enumerate(evidence.sightings):
        for name, holder, limit in places(sighting):
            if sighting.exit_code is not None:
                held[name].pop(sighting.attempt, None)
                continue
            held[name][sighting.attempt] = holder
            counted = {a: own for a, own in held[name].items() if uncounted_from.get(a, at + 1) > at}
            if len(set(counted.values())) > limit:
                yield f"{name} allows {limit}, and ran {', '.join(map(str, counted))}"


def _tells_the_truth(record, ran, code, may_lack_code):
    if record.state == "lost":
        return may_lack_code
    if record.state == "failed_to_start":
        return True  # Has a check of its own.
    if record.state == "killed" and not ran:
        return record.exit_code in (None, 143)  # TERM can come before the shell's first word.
    if record.state == "killed" and record.exit_code is None:
        return may_lack_code
    return code is not None and record.exit_code == code


def _is_its_output(tail, attempt, code):
    if attempt.path == "flood":
        return "y\ny\n" in (tail or "") and tail.endswith(f"{code}\n")
    return tail == f"{attempt.path}\n{code}\n"


def _withdrawn_in_ignorance(evidence, attempt, record):
    return record.reason == "host_unreachable" and any(attempt in restore.starts for restore in evidence.restores)


def _given_up(evidence):
    return given_up_on(evidence.reports).union(*(restore.given_up for restore in evidence.restores))


def _forgotten_runs(evidence):
    return set().union(*(restore.runs for restore in evidence.restores))


def _demands(evidence, attempt):
    return evidence.demands[attempt.run][attempt.path]
