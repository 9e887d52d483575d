"""The order among a jobnet's units: `after` names turned into positions, and what they rule out."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from jobnet.files.document import Blank, FileMapping
from jobnet.files.problems import Problems
from jobnet.model.links import MAX_LINKS, count_links
from jobnet.model.plan import Step, includes
from jobnet.text import quoted, suggestion


def predecessors(units: FileMapping, problems: Problems) -> list[tuple[int, ...]]:
    """For each unit, the positions of those in its `after`."""
    positions = {name: position for position, name in enumerate(units)}

    def known(unit: object) -> Iterator[int]:
        if not isinstance(unit, FileMapping) or isinstance(after := unit.get("after", []), Blank):
            return
        for name in after if isinstance(after, list) else [after]:
            if not isinstance(name, str):
                continue
            if name in positions:
                yield positions[name]
                continue
            fix = suggestion(name, positions) or " It can name only units that stand beside this one."
            if "," in name:
                fix = f" For several, write [{name}]."
            problems.error(unit.line_of("after"), f"`after` names {quoted(name)}, which is not in this jobnet.{fix}")

    return [tuple(dict.fromkeys(known(unit))) for unit in units.values()]


def earliest_first(units: FileMapping, after: Sequence[tuple[int, ...]], problems: Problems) -> Sequence[int]:
    """Positions in an order that has each unit behind its predecessors; file order if there is a cycle."""
    if all(earlier < position for position, own in enumerate(after) for earlier in own):
        return range(len(after))
    try:
        return list(TopologicalSorter(dict(enumerate(after))).static_order())
    except CycleError as error:
        names = list(units)
        cycle = [names[position] for position in error.args[1]]
        shown = cycle if len(cycle) <= 20 else [*cycle[:10], "…", *cycle[-2:]]
        problems.error(
            units.line_of(cycle[0], "after"),
            f"These wait for each other in a cycle: {' -> '.join(shown)}. Remove one `after`.",
        )
        return range(len(after))


def check_links(root: Step, line: int, problems: Problems) -> None:
    """Refuse a jobnet with more links than a manager can follow in good time."""
    if (count := count_links(root)) > MAX_LINKS:
        problems.fatal(
            line,
            f"With every `for_each` copy, the `after` lists make {count:,} links, and the limit is {MAX_LINKS:,}. "
            "Put units that many others wait for in one jobnet, and name that in `after`.",
        )


def check_conditions(units: FileMapping, steps: Sequence[Step], order: Sequence[int], problems: Problems) -> None:
    """Refuse a `when` that has no one job to test, and warn of each unit that can never run."""
    # Each unit that has a `when: failed` successor gets a bit. `needs` holds two sets of those bits for a unit: the
    # units that must end well for it to run, and those that must fail. If the two overlap, it can never run.
    answered = {step.after[0] for step in steps if step.when == "failed" and len(step.after) == 1}
    bits = {position: 1 << bit for bit, position in enumerate(answered)}
    needs: dict[int, tuple[int, int]] = {}
    for position in order:
        step = steps[position]
        if step.when == "exit_code":
            _check_exit_code(step, steps, units.line_of(step.name, "when"), problems)
        if step.when == "failed":
            needs[position] = 0, bits[step.after[0]] if len(step.after) == 1 else 0
            if not step.after:
                problems.warn(
                    units.line_of(step.name, "when"),
                    f"{quoted(step.name)} can never run: it has `when: failed` and no `after`.",
                )
        elif bits and step.when != "always":
            well = badly = 0
            for earlier in step.after:
                earlier_well, earlier_badly = needs.get(earlier, (0, 0))
                well, badly = well | earlier_well | bits.get(earlier, 0), badly | earlier_badly
            needs[position] = well, badly
            if well & badly:
                torn = next(steps[earlier].name for earlier, bit in bits.items() if bit & well & badly)
                problems.warn(
                    units.line_of(step.name, "after"),
                    f"{quoted(step.name)} can never run: it needs {quoted(torn)} both to end well and to fail.",
                )


def _check_exit_code(step: Step, steps: Sequence[Step], line: int, problems: Problems) -> None:
    tested = steps[step.after[0]] if len(step.after) == 1 else None
    if tested is None or not tested.command or tested.items is not None or tested.items_from:
        problems.error(line, "`when: {exit_code: …}` needs exactly one job in `after`, with no `for_each`.")
        return
    good = tested.success_codes + tested.warning
    if not any(includes(good, code) and includes(step.when_codes, code) for code in range(256)):
        problems.warn(
            line,
            f"{quoted(step.name)} can never run: those exit codes fail {quoted(tested.name)}. "
            "List them in its `exit_codes`.",
        )
