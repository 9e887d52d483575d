"""Moving what has changed from the broker to the archive.

A run leaves the line only after its rows are committed, and only if it has not changed meanwhile. The same goes for the
place that the archive has reached in the audit trail. So a crash at any step loses nothing, and what is then written
again adds nothing.
"""

from collections.abc import Mapping

from jobnet.broker.stores.archive import ArchiveStore
from jobnet.broker.stores.audit import AuditStore
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet.log import log
from jobnet.model.states import ENDED
from jobnet_manager.service.archive.database import Database
from jobnet_manager.service.archive.rows import RunRows, entry_row, read_rows

_MOST_RUNS, _ENOUGH_ATTEMPTS, _MOST_ENTRIES = 500, 20_000, 1000


class Archivist:
    def __init__(self, broker: Broker, database: Database) -> None:
        self._runs, self._store, self._database = RunStore(broker), ArchiveStore(broker), database
        self._trail = AuditStore(broker)

    def look(self) -> str:
        """The archive's id. Raises unless it can be written."""
        with self._database.batch() as batch:
            return batch.position.id

    def adopt(self) -> str:
        """The same, for the leader. An archive that is new to the broker, or has gone back, gets every kept run."""
        known = self._store.position()  # Read first, so that a batch between the two reads is no sign of going back.
        with self._database.batch() as batch:
            position = batch.position
        if not position.includes(known):
            if known.id:
                log.warning("The archive is not as it was last written. Giving it every run that the broker has.")
            self._store.begin_anew(position)
        return position.id

    def archive_some(self) -> bool:
        """Write one batch. False if nothing was in line."""
        stamps, rows = self._read(self._store.changes(_MOST_RUNS))
        entries, places = self._trail.unarchived(_MOST_ENTRIES)
        if not stamps and not entries:
            return False
        with self._database.batch() as batch:
            if not batch.position.includes(self._store.position()):
                return True  # The next `adopt` sees to that.
            # Checked while no other can write, so that a deposed manager's worker puts no old rows over newer ones.
            stamps = self._store.unchanged(stamps)
            batch.add_runs([own for run, own in rows.items() if run in stamps])
            batch.add_actions([entry_row(entry) for entry in entries])
            position = batch.commit()
        self._store.acknowledge(position, stamps, places)
        return True

    def _read(self, in_line: Mapping[str, bytes]) -> tuple[dict[str, bytes], dict[str, RunRows]]:
        """The stamps of the runs that were read, and their rows. A live run has none until it ends."""
        records = {record.id: record for record in self._runs.records(list(in_line))}
        stamps, rows, room = {}, {}, _ENOUGH_ATTEMPTS
        for run, stamp in in_line.items():
            stamps[run] = stamp
            if (record := records.get(run)) and (record.state in ENDED or record.set_aside):
                rows[run] = read_rows(self._runs, record)
                if (room := room - len(rows[run].attempts)) <= 0:
                    break
        return stamps, rows
