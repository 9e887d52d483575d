"""What a rerun's choice of units comes to, in numbers and in words."""

from jobnet.model.states import State
from jobnet.text import counted, listed
from jobnet_manager.engine.state import Unit

_DONE = (State.SUCCEEDED, State.WARNING)


class Outline:
    """Make it before any unit is reset. `taken_back` has the units whose skips the rerun takes back."""

    def __init__(self, chosen: list[Unit], accepted: list[Unit], lost: list[str], taken_back: set[Unit]) -> None:
        again, self._accepted, self._lost = set(chosen), accepted, lost
        self._remade = {group: None for group in chosen if group.record.copy_count and group.source() in again}
        self._skipped: dict[str, None] = {}
        self.jobs: list[str] = []
        """The paths of those that run again, unless their `when` then finds them not needed."""
        self._repeated = self._replaced = 0
        for job in (unit for unit in chosen if unit.kind == "job"):
            if self._remade and any(outer in self._remade for outer in job.lineage()):
                self._replaced += job.record.state in _DONE
            elif outer := next((own for own in job.lineage() if own.record.skip and own not in taken_back), None):
                self._skipped[outer.label] = None
            else:
                self.jobs.append(job.path)
                self._repeated += job.record.state in _DONE

    @property
    def repeats(self) -> int:
        """How many jobs that had succeeded run again, or give way to new copies."""
        return self._repeated + self._replaced

    def as_begun(self) -> str:
        return self._told(f"Rerunning {counted(len(self.jobs), 'job')}: {listed(self.jobs)}.", "")

    def as_foreseen(self) -> str:
        if len(self.jobs) == 1:
            repeated = "It had succeeded." if self._repeated else "It had not succeeded."
        else:
            repeated = f"{self._repeated:,} of them had succeeded." if self._repeated else "None of them had succeeded."
        replaced = f", in place of {counted(self._replaced, 'job')} that had succeeded" if self._replaced else ""
        return self._told(f"{counted(len(self.jobs), 'job')} will run: {listed(self.jobs)}. {repeated}", replaced)

    def _told(self, about_jobs: str, about_old_copies: str) -> str:
        sentences = [about_jobs if self.jobs else "No job needs to run again."]
        if self._remade:
            groups = listed([group.path for group in self._remade])
            sentences.append(f"New copies will be made for {groups}{about_old_copies}.")
        if self._skipped:
            sentences.append(f"Still to be skipped: {listed(list(self._skipped))}.")
        if self._accepted:
            sentences.append(f"The late result of {listed([job.path for job in self._accepted])} now counts.")
        if self._lost:
            sentences.append(f"Left as lost: {listed(self._lost)}. Name one with --force, or mark it.")
        return " ".join(sentences)
