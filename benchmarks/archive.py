"""How fast attempts go from the broker into the archive. `python -m benchmarks.archive ATTEMPTS` takes another size."""

import sys
import time

from msgspec.structs import replace

from benchmarks.report import cluster_of, figure, heading
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.runs import store_changes, store_end_state, store_new_run
from jobnet.broker.stores.runs import pack_plan
from jobnet_manager.service.archive.archivist import Archivist
from jobnet_manager.service.archive.database import Database
from jobnet_manager.service.duties.packing import pack_runs
from tests.support.archives import Archive
from tests.support.history import History, copies, plan_of
from tests.support.postgresql import running_postgresql

JOBS_A_RUN = 1000


def fill(history, runs):
    """One run is played on the engine, and the others are copies of its records."""
    first = history.runs.whole(history.runs.get(history.run(plan_of(copies(JOBS_A_RUN)))))
    for number in range(1, runs):
        record, commit = replace(first.record, id=f"copy{number}"), Commit()
        store_new_run(commit, record, *pack_plan(first.plan), history.now)
        store_changes(commit, record, first.units)
        store_end_state(commit, record, is_open=False)
        history.leader.commit(commit)
        history.do(pack_runs)


def measure(cluster, name, archive, attempts):
    archivist = Archivist(cluster.broker, database := Database(archive.url, cluster.folder))
    began = time.perf_counter()
    archivist.adopt()
    while archivist.archive_some():
        pass
    rate = attempts / (time.perf_counter() - began)
    database.close()
    assert archive.counts()[1] == attempts
    figure(f"{attempts:,} attempts into {name}", f"{rate:,.0f} a second", "at least 10,000", rate >= 10_000)


def main(attempts=1_000_000):
    heading("The archive")
    runs = max(1, attempts // JOBS_A_RUN)
    with cluster_of() as cluster, running_postgresql() as server:
        fill(History(cluster), runs)
        measure(cluster, "SQLite", Archive(f"sqlite:///{cluster.folder}/archive.sqlite"), runs * JOBS_A_RUN)
        measure(cluster, "PostgreSQL", Archive(server.new_database()), runs * JOBS_A_RUN)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
