"""The order among a jobnet's units, in a form whose cost does not multiply.

Units that have the same `after` share one *join*: the point at which all of those have ended. So 500 jobs that each
come after the same 500 others have 500 links into one join, and every `for_each` copy of their jobnet uses one `Links`.
"""

from jobnet.model.plan import Step

MAX_LINKS = 5_000_000


class Links:
    """The joins of one jobnet. Joins go by number, and units by their position among their siblings."""

    def __init__(self, jobnet: Step) -> None:
        self.before: list[tuple[int, ...]] = []
        """For each join, the units that it waits for."""
        self.behind: list[list[int]] = []
        """For each join, the units that wait for it."""
        self.join_of: dict[int, int] = {}
        """For each unit that has an `after`, the join that it waits for."""
        self.leads_to: dict[int, list[int]] = {}
        """For each unit that some `after` names, the joins that wait for it."""
        numbers: dict[tuple[int, ...], int] = {}
        for position, step in enumerate(jobnet.steps):
            if not step.after:
                continue
            join = self.join_of[position] = numbers.setdefault(tuple(sorted(step.after)), len(numbers))
            if join == len(self.before):
                self._add_join(step.after)
            self.behind[join].append(position)

    def _add_join(self, after: tuple[int, ...]) -> None:
        for earlier in after:
            self.leads_to.setdefault(earlier, []).append(len(self.before))
        self.before.append(after)
        self.behind.append([])


def count_links(step: Step) -> int:
    """How many links one copy of the step has, at all depths. The work of following a run grows with this."""
    own = sum(map(len, {tuple(sorted(child.after)) for child in step.steps}))
    return own + sum(child.copies * count_links(child) for child in step.steps if child.steps)
