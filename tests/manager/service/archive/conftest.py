from dataclasses import replace

import pytest

from jobnet.broker.stores.health import HealthStore
from jobnet.files.manager_file import ManagerFile
from jobnet.model.messages import Order
from jobnet_manager.service.archive.database import Database
from jobnet_manager.service.archive.worker import Worker
from jobnet_manager.service.duties.archive_problems import check_archive
from tests.support.archives import Archive, archive, postgresql
from tests.support.history import History, copies, plan_of

__all__ = ["archive", "postgresql"]


class ArchivedHistory(History):
    """With a worker that the test drives."""

    def __init__(self, cluster, archive):
        super().__init__(cluster)
        self.cluster, self.archive = cluster, archive
        config = ManagerFile.model_validate({"archive": archive.url})
        self.context.options = replace(self.context.options, config=config, state_dir=cluster.folder)
        self.database = Database(archive.url, cluster.folder)
        self.worker = Worker(self.broker, self.database, "history")

    def work(self):
        self.leader.renew()
        return self.worker.do_round(0)

    def failed_run(self):
        """The second of its three jobs fails."""
        return self.run(plan_of(copies(3)), fails=lambda attempt: "[2]" in attempt)

    def order(self, run, action, *paths, **fields):
        self.reopen(run)
        self.engine.carry_out(Order(run, action, paths, by="ann", **fields))
        self.play()

    def problems(self, later_ms=0):
        self.leader.commit(check_archive.__wrapped__(self.context, self.broker.time() + later_ms))
        return HealthStore(self.broker).manager_problems()


@pytest.fixture
def history(cluster, archive):
    yield (made := ArchivedHistory(cluster, archive))
    made.database.close()


@pytest.fixture
def on_sqlite(cluster):
    """For what does not depend on the database."""
    return ArchivedHistory(cluster, Archive(f"sqlite:///{cluster.folder}/archive.sqlite"))
