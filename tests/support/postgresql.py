"""A real PostgreSQL, on a socket in its own folder."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from tests.support.processes import Service
from tests.support.waiting import eventually

PASSWORD = "pg-s3cret"
# It refuses to run as root.
_UNPRIVILEGED = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []


class PostgreSQL(Service):
    def __init__(self, folder):
        """Debian keeps the server's programs off PATH."""
        programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.folder, self._numbers = folder, count()
        (folder / "password").write_text(PASSWORD)
        if _UNPRIVILEGED:
            shutil.chown(folder, "postgres")
        login = ["--username=jobnet", "--auth=scram-sha-256", "--pwfile=password"]
        initdb = [programs / "initdb", "data", *login, "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([*_UNPRIVILEGED, *initdb], cwd=folder, check=True, capture_output=True)
        server = [programs / "postgres", "-D", "data", "-k", folder, "-c", "listen_addresses="]
        super().__init__([*_UNPRIVILEGED, *server], folder / "postgresql.log", cwd=folder)

    def start(self):
        super().start()
        eventually(self._answers)
        return self

    def kill(self):
        """All its processes at once, as when its machine fails."""
        if self.is_alive:
            self.freeze()
            children = psutil.Process(self.pid).children()
            for child in children:
                with suppress(psutil.Error):
                    child.kill()
            super().kill()
            eventually(lambda: not any(map(_is_running, children)))

    def new_database(self):
        """Its URL."""
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {(name := f'archive{next(self._numbers)}')}")
        return f"postgresql://jobnet:{PASSWORD}@/{name}?host={self.folder}"

    def _connect(self):
        return psycopg.connect(
            host=str(self.folder), user="jobnet", password=PASSWORD, dbname="postgres", autocommit=True
        )

    def _answers(self):
        if not self.is_alive:
            raise RuntimeError(self.log)
        with suppress(psycopg.OperationalError), self._connect():
            return True


def _is_running(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE


@contextmanager
def running_postgresql():
    with tempfile.TemporaryDirectory(prefix="jn-pg-") as folder:
        server = PostgreSQL(Path(folder))
        try:
            yield server.start()
        finally:
            if server.is_alive:
                server.send(signal.SIGQUIT)  # Unlike a kill, this frees its shared memory.
                server.wait()
