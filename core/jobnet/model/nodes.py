"""A `Node` is one unit of a run. A step with a `for_each` stands for many nodes, which are made only when asked for."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal, Self

from jobnet.errors import NotFound
from jobnet.model.copies import Copies
from jobnet.model.item_lists import item_from_path, item_in_path
from jobnet.model.plan import Step, When
from jobnet.model.records import UnitRecord
from jobnet.text import quoted, suggestion

Kind = Literal["job", "jobnet", "for_each"]


class Node:
    """One unit of the expanded tree: a job, a jobnet, or the group that holds a `for_each`'s copies.

    `index` counts nodes in file order from the root's 0. Copies that are made at run time come after all those, and
    only a root from `trees` knows of them. A `for_each` that has no copies has the `kind` of a job.
    """

    __slots__ = ("_find_copies", "copies", "index", "item", "kind", "parent", "path", "step")
    copies: Copies
    """Only of a `for_each` over an output."""

    def __init__(
        self,
        step: Step,
        parent: Self | None = None,
        index: int = 0,
        item: str | None = None,
        find_copies: "Callable[[Node], Copies] | None" = None,
    ) -> None:
        self.step = step
        self.parent = parent
        self.index = index
        self.item = item
        self.path: str
        self.kind: Kind = "jobnet" if step.steps else "job"
        if parent is None:
            self.path, self._find_copies = "", find_copies
        elif item is not None:
            self.path = f"{parent.path}[{item_in_path(item) if step.items_from else item}]"
        else:
            self.path = f"{parent.path}/{step.name}" if parent.path else step.name
            if step.items is not None:
                self.kind = "for_each"
            elif step.items_from:
                self.kind = "job"
                if find_copies := self.lineage()[0]._find_copies:
                    self.set_copies(find_copies(self))

    def set_copies(self, copies: Copies) -> None:
        self.copies, self.kind = copies, "for_each" if copies.count else "job"

    @property
    def lacks_copies(self) -> bool:
        """Whether this is a `for_each` over an output that has no copies, and so only counts as a job."""
        return self.kind == "job" and bool(self.step.items_from) and self.item is None

    @property
    def pattern(self) -> str:
        """Its path with `*` for each item that is known only at run time, which is the same from run to run."""
        if not any(node.step.items_from for node in self.lineage()):
            return self.path
        parts = (
            f"[{'*' if node.step.items_from else node.item}]" if node.is_copy else f"/{node.step.name}"
            for node in self.lineage()[1:]
        )
        return "".join(parts)[1:]

    @property
    def name(self) -> str:
        """The last part of its path: its step's name, or a copy's item."""
        return self.path[len(self.parent.path) + 1 : -1] if self.parent and self.is_copy else self.step.name

    @property
    def is_copy(self) -> bool:
        """A copy leaves `after`, `when`, `hold`, `not_before`, `deadline` and `max_parallel` to its group."""
        return self.item is not None

    @property
    def label(self) -> str:
        """Its path, or the root's name."""
        return self.path or self.step.name

    @property
    def after(self) -> tuple[int, ...]:
        return self.step.after if self.item is None else ()

    @property
    def when(self) -> When:
        return self.step.when if self.item is None else "succeeded"

    @property
    def max_parallel(self) -> int | None:
        return self.step.max_parallel if self.item is None else None

    def is_held(self, record: UnitRecord) -> bool:
        if record.skip:
            return False
        if record.held is not None:
            return record.held
        return self.step.hold and not self.is_copy

    def attempt_prefix(self, run: str) -> str:
        """What the id of every attempt in this group starts with."""
        follows = "[" if self.kind == "for_each" or self.lacks_copies else "/" if self.path else ""
        return f"{run}/{self.path}{follows}"

    def job_count(self, record: UnitRecord) -> int:
        if self.step.items_from and not self.is_copy:
            return 1 + record.added_jobs
        return self.step.job_count() * (self.child_count() if self.kind == "for_each" else 1) + record.added_jobs

    def child_count(self) -> int:
        if self.kind == "for_each":
            return self.copies.count if self.step.items is None else len(self.step.items)
        return len(self.step.steps) if self.kind == "jobnet" else 0

    def expand(self, positions: Sequence[int] | None = None) -> Iterator[Self]:
        """New nodes for its children, or for those at these positions."""
        step, first = self.step, self.index + 1
        for position in range(self.child_count()) if positions is None else positions:
            if self.kind != "for_each":
                yield type(self)(child := step.steps[position], self, first + child.offset)
            elif step.items is not None:
                yield type(self)(step, self, first + position * step.size, step.items[position])
            else:
                yield type(self)(step, self, self.copies.indexes[item := self.copies.items[position]], item)

    def walk(self) -> Iterator[Self]:
        """This node, and new nodes for all below it, in file order."""
        yield self
        if self.kind != "job":
            for child in self.expand():
                yield from child.walk()

    def lineage(self) -> list[Self]:
        """The nodes from the root down to this one."""
        nodes = [self]
        while (parent := nodes[-1].parent) is not None:
            nodes.append(parent)
        return nodes[::-1]

    def source(self) -> Self:
        """Of a `for_each` over an output: the job that writes its items, within the same copies as itself."""
        names, (node, *own) = self.step.items_source.split("/"), self.lineage()
        for outer in own:
            if outer.kind != "for_each":
                if outer.step.name != names[0]:
                    break
                node, names = outer, names[1:]
        return node.locate("/".join(names))

    def find(self, path: str) -> Self | None:
        """The node at a path below this one."""
        node, rest = self._follow(path)
        return None if rest else node

    def find_or_its_maker(self, path: str) -> Self | None:
        """`find`, or else the `for_each` with no copies that the path leads into."""
        node, rest = self._follow(path)
        return node if not rest or (node.lacks_copies and rest.startswith("[")) else None

    def locate(self, path: str) -> Self:
        """`find`, for a path that a user typed."""
        if node := self.find(path):
            return node
        if maker := self.find_or_its_maker(path):
            fix = f" {maker.path} has no copies: it gets them when it starts, from the output {maker.step.items_from}."
        else:
            near = [node.path for node in islice(self.walk(), 1, 2000)]
            fix = suggestion(path, near) or " `jobnet status` lists the paths."
        raise NotFound(f"{quoted(self.label)} has no unit {quoted(path)}.{fix}")

    def _follow(self, path: str) -> tuple[Self, str]:
        """The deepest node on a path, and what is left of the path."""
        node = self
        while path and node.kind != "job":
            try:
                position, path = node._first_step(path)
            except ValueError:
                break
            node = next(node.expand([position]))
        return node, path

    def _first_step(self, path: str) -> tuple[int, str]:
        """Which child the path leads to, and what is left of it."""
        if self.kind == "for_each":
            if not path.startswith("["):
                raise ValueError(path)
            item, rest = path[1:].split("]", 1)
            if self.step.items is None:
                return self.copies.items.index(item_from_path(item)), rest
            return self.step.items.index(item), rest
        path, names = path.removeprefix("/"), [step.name for step in self.step.steps]
        # A run that has no definition lists its jobs under their whole paths.
        name = path if path in names else path.partition("/")[0].partition("[")[0]
        return names.index(name), path[len(name) :]
