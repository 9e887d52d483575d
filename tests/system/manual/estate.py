"""examples/estate on a real cluster, whose broker's clock the test sets."""

import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import yaml

from tests.support.broker_clock import BrokerClock
from tests.support.processes import BIN, CHECKOUT, clean_environment
from tests.support.waiting import PATIENCE_S, eventually

ZONE = "Asia/Tokyo"


def april(day):
    return f"2027-04-{day:02}"


def _lasting(line):
    """Its words, without what differs each time: runs' ids, durations, and the last digit of a time's minutes."""
    return re.sub(r"\b([a-z\d]{10}|[a-z\d]{14}|([\d.]+[dhms])+)\b|(?<=\d\d:\d)\d", "", line).split()


class Estate:
    """A git checkout of the example, whose production folder is `data`. Days are those of April 2027."""

    def __init__(self, cluster, day, clock_time):
        self.cluster, self.checkout, self.data = cluster, cluster.folder / "estate", cluster.folder / "data"
        shutil.copytree(CHECKOUT / "examples/estate", self.checkout)
        self.data.mkdir()
        self.shell("git init -q && git add .")
        self.commit("prod.env", "/srv/estate", str(self.data))
        self._clock = BrokerClock(cluster)
        self._set_clock(day, clock_time)
        described = yaml.safe_load((self.checkout / "cluster.yaml").read_text())
        cluster.start(described.pop("hosts"), config=described)

    def go_to(self, day, clock_time):
        """Skips to a clock time of a business date. A manager believes the broker's clock when it starts."""
        eventually(lambda: not any(host.running or host.waiting for host in self.cluster.client.hosts()))
        manager = self.cluster.manager
        manager.stop()
        terms = manager.log.count("Leading")
        self._set_clock(day, clock_time)
        manager.start()
        eventually(lambda: manager.log.count("Leading") > terms)
        eventually(lambda: all(host.online for host in self.cluster.client.hosts()))

    def _set_clock(self, day, clock_time):
        hours, minutes = map(int, clock_time.split(":"))
        then = datetime(2027, 4, day, tzinfo=ZoneInfo(ZONE)) + timedelta(hours=hours, minutes=minutes)
        self._clock.shift(int(then.timestamp() - time.time()) + 1)

    def commit(self, file, old, new):
        path = self.checkout / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        self.shell("git -c user.name=ann -c user.email=ann@example.com commit -qam Edit")

    def shell(self, script, status=0, env=None):
        """What the commands print, errors included. They stop at the first that fails."""
        own = {"TZ": ZONE, "GIT_CONFIG_GLOBAL": "/dev/null", "COLUMNS": "120"}
        done = subprocess.run(
            ["sh", "-ec", f"PATH={BIN}:$PATH\n{script}"],
            cwd=self.checkout,
            env=clean_environment(**self.cluster.env | own | (env or {})),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * PATIENCE_S,
        )
        print(f"$ {script}\n{done.stdout}")  # Shown only if the test fails.
        assert done.returncode == status, done.stdout
        return done.stdout

    def follow(self, heading, number, env=None):
        """Types one block of a how-to, and sees each line of the output that it shows."""
        section = (CHECKOUT / "docs/how-to.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        language, block = re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[number]
        if language == "sh":
            return self.shell(block, env=env)
        typed = re.findall(r"^\$ (.*)", block, re.MULTILINE)
        output = self.shell("\n".join(typed), env=env)
        printed = [_lasting(line) for line in output.splitlines()]
        assert [line for line in block.splitlines() if line[2:] not in typed and _lasting(line) not in printed] == []
        return output

    def sell(self, day, store, yen):
        """A store sends a file of orders."""
        part = self.data / "orders.part"
        part.write_text(f"date,store,yen\n{april(day)},{store},{yen}\n")
        (folder := self.data / "inbox" / april(day)).mkdir(parents=True, exist_ok=True)
        part.rename(folder / f"{store}-{yen}.csv")

    def query(self, database, sql):
        """No rows, until a job has made the table."""
        with closing(sqlite3.connect(self.data / database, timeout=PATIENCE_S)) as db:
            [table] = re.findall(r"FROM (\w+)", sql)
            is_made = db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
            return db.execute(sql).fetchall() if is_made else []

    def days_of(self, database, job):
        """The days for which the job has committed its work, in the order in which it did."""
        rows = self.query(database, f"SELECT date FROM audit WHERE job = '{job}' ORDER BY rowid")
        return [int(date[-2:]) for (date,) in rows]

    def lines(self, file):
        path = self.data / file
        return path.read_text().splitlines() if path.exists() else []

    def run(self, name, day):
        """The date's one run, once it exists."""
        [run] = eventually(lambda: self.cluster.client.runs(name=name, date=april(day)))
        return run.id

    def await_job(self, name, day, path, state):
        self.cluster.await_state(self.run(name, day), path, state)

    def await_end(self, name, day, state="succeeded"):
        assert self.cluster.wait(self.run(name, day)).state == state
