"""The promises, as checks of the evidence. Each yields its violations in words. `excuses.py` has their ends."""

from collections import Counter, defaultdict

from tests.system.faults.chaos import arrival_checks, excuses, order_checks
from tests.system.faults.chaos.jobnets import HOSTS, MAX_OUTPUT, RESOURCES


def single_start(evidence):
    starts = Counter(sighting.attempt for sighting in evidence.sightings if sighting.exit_code is None)
    yield from (f"{attempt} started {count} times" for attempt, count in starts.items() if count > 1)


def right_host(evidence):
    for seen in evidence.sightings:
        if seen.exit_code is None and seen.host not in evidence.demands_of(seen.attempt).hosts:
            yield f"{seen.attempt} started on {seen.host}, where its file has no such job"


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
        if uses := evidence.demands_of(sighting.attempt).uses:
            yield uses, sighting.attempt, RESOURCES[uses]

    return _overruns(evidence, places, excuses.unknown_to_the_manager(evidence) | excuses.without_definition(evidence))


def max_parallel(evidence):
    def places(sighting):
        for group, child, limit in evidence.demands_of(sighting.attempt).caps:
            yield f"{sighting.attempt.run}/{group}", child, limit

    given_up = dict.fromkeys(excuses.given_up(evidence), excuses.ALWAYS)
    return _overruns(evidence, places, excuses.unknown_to_the_manager(evidence) | given_up)


def priorities(evidence):
    """Only first attempts become ready together, and only in a run that nobody has touched."""
    started, given_up, touched_at = set(), excuses.given_up(evidence), {}
    for order in evidence.orders:
        touched_at[order.run] = min(order.asked_at, touched_at.get(order.run, order.asked_at))
    for at, seen in enumerate(evidence.sightings):
        started.add(attempt := seen.attempt)
        if seen.exit_code is None and attempt.number == 1 and attempt not in given_up:
            for path in evidence.demands_of(attempt).outranks if at < touched_at.get(attempt.run, at + 1) else ():
                if attempt._replace(path=path) in started:
                    yield f"{attempt} started after {path}, whose priority is lower"


def order(evidence):
    unknown, given_up = excuses.unknown_to_the_manager(evidence), excuses.given_up(evidence)
    revived = excuses.revived(evidence)
    outcomes = defaultdict(dict)  # By job and attempt: its exit code, or None while it runs.
    for at, (attempt, _, _, code, _) in enumerate(evidence.sightings):
        outcomes[attempt.run, attempt.path][attempt] = code
        if code is not None or attempt in given_up:
            continue
        demands = evidence.demands_of(attempt)
        for path in demands.follows:
            tries = outcomes[attempt.run, path]
            known = [other for other in tries if at not in unknown.get(other, ())]
            running = [other for other in known if tries[other] is None and other not in revived]
            yield from (f"{attempt} started while {other} ran" for other in running)
            last = max((other.number for other in known), default=0)
            if path in demands.needs and not any(
                other.number >= last and own is not None and own <= evidence.demands_of(other).highest_success
                for other, own in tries.items()
            ):
                yield f"{attempt} started though {path} had not succeeded"


def unstarted_never_ran(evidence):
    ran = {sighting.attempt for sighting in evidence.sightings}
    for attempt in ran.intersection(evidence.reports):
        for record in evidence.reports[attempt]:
            if record.state == "failed_to_start":
                yield f"{attempt} ran, and is reported as failed to start ({record.reason})"


def exit_codes(evidence):
    ran = {sighting.attempt: sighting.exit_code for sighting in evidence.sightings}
    forgotten = excuses.forgotten_attempts(evidence)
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
    for run in evidence.acknowledged - evidence.runs.keys() - excuses.forgotten_runs(evidence):
        yield f"{run} was acknowledged, and is forgotten"
    yield from (f"{run.id} is still {run.state}" for run in evidence.runs.values() if not run.has_ended)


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
    right_host,
    host_limits,
    class_limits,
    resources,
    max_parallel,
    priorities,
    order,
    unstarted_never_ran,
    exit_codes,
    output_kept,
    runs_end,
    nothing_left_over,
    others_end_on_time,
    troubles_are_handled,
    no_process_outlives_its_slot,
    output_bounded,
    *order_checks.CHECKS,
    *arrival_checks.CHECKS,
)


def violations(evidence):
    return [f"{check.__name__}: {violation}" for check in CHECKS for violation in check(evidence)]


def _overruns(evidence, places, uncounted):
    """`places` gives each limit that a sighting counts against: its name, who holds the place, and its size."""
    held = defaultdict(dict)
    for at, sighting in enumerate(evidence.sightings):
        for name, holder, limit in places(sighting):
            if sighting.exit_code is not None:
                held[name].pop(sighting.attempt, None)
                continue
            held[name][sighting.attempt] = holder
            counted = {a: own for a, own in held[name].items() if at not in uncounted.get(a, ())}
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
