"""Jobs as witnesses: each appends to one file as it starts and ends. jobnet's status cannot vouch for itself."""

import fcntl
import shlex
from collections import Counter
from typing import NamedTuple

from tests.support.waiting import eventually


class Sighting(NamedTuple):
    what: str
    run: str
    path: str
    attempt: int
    host: str
    class_name: str
    pid: int


class Witness:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self._log, self._gates = folder, folder / "log", {}
        self._log.touch()

    def command(self, gate=None, then="true"):
        """A job's command. It waits until its gate is opened, and its exit code is that of `then`."""
        fields = '{} "$JOBNET_RUN" "$JOBNET_JOB" $JOBNET_ATTEMPT $JOBNET_HOST "$JOBNET_CLASS" $$'
        note = rf"printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\n\t' {fields} >> {self._log}"
        wait = f"flock --shared {shlex.quote(str(self.close(gate)))} true; " if gate else ""
        return f"{note.format('start')}; {wait}{note.format('end')}; {then}"

    def close(self, gate):
        """A gate is a lock that this process holds, so jobs wait without polling and never outlive the tests."""
        path = self.folder / f"{gate}.gate"
        if gate not in self._gates:
            self._gates[gate] = path.open("w")
            fcntl.flock(self._gates[gate], fcntl.LOCK_EX)
        return path

    def open(self, *gates):
        """With none named, all of them."""
        for gate in gates or list(self._gates):
            self._gates.pop(gate).close()

    @property
    def sightings(self):
        rows = (line.split("\t") for line in self._log.read_text().split("\n\t")[:-1])
        return [Sighting(what, run, path, int(n), host, name, int(pid)) for what, run, path, n, host, name, pid in rows]

    @property
    def starts(self):
        return [sighting for sighting in self.sightings if sighting.what == "start"]

    @property
    def started(self):
        """Paths, in the order of their starts."""
        return [sighting.path for sighting in self.starts]

    @property
    def ended(self):
        return [sighting.path for sighting in self.sightings if sighting.what == "end"]

    def await_starts(self, count):
        eventually(lambda: len(self.starts) >= count)
        return self.starts

    def peak(self, where=lambda sighting: True):
        """The most that ran at once. A job that is killed never notes its end, and so goes on counting."""
        running = most = 0
        for sighting in filter(where, self.sightings):
            running += 1 if sighting.what == "start" else -1
            most = max(most, running)
        return most

    def started_twice(self):
        counts = Counter((start.run, start.path, start.attempt) for start in self.starts)
        return [attempt for attempt, count in counts.items() if count > 1]
