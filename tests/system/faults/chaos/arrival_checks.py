"""The promises on work that is known only at run time: files that arrive, and the items of lists."""

from collections import defaultdict

from tests.system.faults.chaos.jobnets import items_written
from tests.system.faults.chaos.partner import HALF_WRITTEN


def one_run_per_file(evidence):
    runs = {file: set() for file in evidence.files}
    stored = ((run.file, run.id) for run in evidence.runs.values())
    for file, run in (*stored, *((seen.file, seen.attempt.run) for seen in evidence.sightings)):
        if file:
            runs.setdefault(file, set()).add(run)
    delivered = set(evidence.files)
    for file, own in runs.items():
        if len(own) != (file in delivered):
            yield f"{file} started {len(own)} runs: {', '.join(sorted(own))}"


def files_are_whole(evidence):
    yield from (f"{seen.attempt} read half a file" for seen in evidence.sightings if seen.exit_code == HALF_WRITTEN)


def copies_are_listed(evidence):
    """That each runs once is left to `repeats_are_asked`."""
    codes = {}
    for seen in evidence.sightings:
        if seen.exit_code is not None:
            codes[seen.attempt[:2]] = seen.exit_code
        elif (copy := evidence.demands_of(seen.attempt).copy) and copy.source:
            code = codes.get((seen.attempt.run, copy.source))
            if code is None or copy.item not in items_written(code):
                yield f"{seen.attempt} started, though {copy.source} last exited with {code}"


def items_have_copies(evidence):
    """Wherever a `for_each` has had its turn. A rerun that a restore cut short leaves the copies of an older list."""
    codes = {seen.attempt[:2]: seen.exit_code for seen in evidence.sightings}
    cut_short = {order.run for order in evidence.orders if order.action == "rerun" and order.may_be_forgotten}
    for run in evidence.runs.keys() - cut_short:
        makers = defaultdict(dict)
        for path, demands in evidence.demands[run].items():
            if demands.copy:
                makers[demands.copy.maker, demands.copy.source][demands.copy.item] = (run, path) in evidence.finals
        for (maker, source), has_copy in makers.items():
            made = {item for item in has_copy if has_copy[item]}
            listed = set(items_written(codes.get((run, source)) or 0) if source else has_copy)
            was_passed_over = _is_bypassed(evidence, run, maker) and not _is_bypassed(evidence, run, source)
            if (made or was_passed_over) and made != listed and not evidence.runs[run].forgotten:
                yield f"{run}/{maker} has copies for {sorted(made)}, and its list is {sorted(listed)}"


def _is_bypassed(evidence, run, path):
    return (run, path) in evidence.finals and evidence.finals[run, path].state == "bypassed"


CHECKS = (one_run_per_file, files_are_whole, copies_are_listed, items_have_copies)
