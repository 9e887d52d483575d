"""The promises that no work is repeated unasked, that what was asked is done, and that only a loss pauses."""

from collections import Counter, defaultdict


def repeats_are_asked(evidence):
    """This is what keeps a host group's job from running on two members, where it would have two numbers."""
    reruns, codes, last, tries = defaultdict(list), {}, {}, Counter()
    for order in evidence.orders:
        if order.action == "rerun":
            reruns[order.run].append(order)
    for at, seen in enumerate(evidence.sightings):
        attempt, job = seen.attempt, seen.attempt[:2]
        if seen.exit_code is not None:
            codes[attempt] = seen.exit_code
            continue
        (before, since), last[job] = last.get(job, (None, 0)), (seen, at)
        if not before or before.attempt == attempt:  # That has a check of its own.
            continue
        pair = f"{attempt} started on {seen.host}, and {before.attempt} on {before.host}"
        if before.attempt not in codes:
            yield f"{pair} was still running"
        elif any(order.may_act_between(since, at) for order in reruns[attempt.run]):
            tries[job] = 0
        elif _has_succeeded(evidence, before.attempt, codes[before.attempt]):
            yield f"{pair} had succeeded"
        elif tries[job] == evidence.demands_of(attempt).retries:
            yield f"{pair} had no retry left"
        else:
            tries[job] += 1


def reruns_run(evidence):
    for order in evidence.orders:
        for path, number in order.repeats.items() if order.must_last else ():
            final = evidence.finals.get((order.run, path))
            if final and final.state in ("succeeded", "failed") and not final.marked and final.attempt <= number:
                yield f"{order.run}/{path} was rerun by {order.by} after #{number}, and ends with #{final.attempt}"


def orders_are_kept(evidence):
    for order in evidence.orders:
        if order.must_last and order.by not in evidence.actors:
            yield f"the {order.action} of {order.run}/{order.path} by {order.by} was acknowledged, and is forgotten"


def one_run_per_key(evidence):
    """A key that is submitted again before its forgotten run is back gets a second run, which must start nothing."""
    ran, keys = {sighting.attempt.run for sighting in evidence.sightings}, defaultdict(set)
    newer = set().union(*(restore.runs for restore in evidence.restores))
    for run in evidence.runs.values():
        if not run.file:
            keys[run.name].add(run.id)
    for key, runs in keys.items():
        if len(runs - newer) > 1 or len(runs & ran) > 1:
            yield f"the key {key} started {len(runs)} runs: {', '.join(sorted(runs))}"


def only_a_loss_pauses(evidence):
    yield from (f"with no write lost: {words}" for words in evidence.needless_pauses)


def a_loss_pauses(evidence):
    for restore in evidence.restores:
        if restore.starts and restore.paused_at is None:
            yield f"a restore forgot that {min(restore.starts)} had started, and nothing paused"
        yield from (f"{attempt} started in the pause after a restore" for attempt in restore.started_in_pause)


def _has_succeeded(evidence, attempt, code):
    """One that ends as its timeout comes is `killed`, and may be retried."""
    was_killed = any(record.state == "killed" for record in evidence.reports.get(attempt, ()))
    return code <= evidence.demands_of(attempt).highest_success and not was_killed


CHECKS = (repeats_are_asked, reruns_run, orders_are_kept, one_run_per_key, only_a_loss_pauses, a_loss_pauses)
