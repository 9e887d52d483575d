"""An operator who keeps the cluster busy, interferes at random, and settles what is lost truthfully."""

import logging
import random
import re
from collections import Counter
from contextlib import suppress
from itertools import count

from jobnet import Client
from jobnet.broker.stores.pauses import read_pauses
from jobnet.broker.stores.runs import RunStore
from jobnet.client.schedules import Schedules
from jobnet.errors import BrokerAway, InputError, NoManager
from tests.system.faults.chaos.demands import demands_of
from tests.system.faults.chaos.evidence import Attempt, Order, job_records
from tests.system.faults.chaos.jobnets import ON_FILE, glob_jobnet, on_file_jobnet, random_jobnet

log = logging.getLogger("chaos")
_MOST_LIVE_RUNS, _FEWEST_LIVE_RUNS = 8, 2
_LAST_PART = re.compile(r"(\[[^\]]*\]|/?[^/\[\]]+)$")


class Operator:
    def __init__(self, rig, partner, seed):
        self._rig, self._partner, self._client = rig, partner, Client(rig.wires["operator"].url)
        self._jobnets, self._whims = random.Random(f"{seed} jobnets"), random.Random(f"{seed} whims")
        self._unacknowledged, self._numbers = None, count()
        self._files, self._resubmitted = {}, set()
        self.is_ahead = False
        """More jobs have started than the faults so far call for, so only a little work is kept under way."""
        self.orders, self.needless_pauses = [], []

    @property
    def actions(self):
        return Counter(order.action for order in self.orders if order.answered_at is not None)

    def deploy(self):
        Schedules(self._rig.client).add(self._write(on_file_jobnet(self._rig.codes, self._partner.inbox)))

    def submit_more(self):
        """A submission in doubt is repeated with its key, and so are some that were acknowledged."""
        with suppress(BrokerAway):
            live = sum(run.name in self._files and not run.file for run in RunStore(self._rig.broker).open())
            for _ in range((_FEWEST_LIVE_RUNS if self.is_ahead else _MOST_LIVE_RUNS) - live):
                self._unacknowledged = self._unacknowledged or (self._write_jobnet(), len(self._rig.restores))
                file, restores = self._unacknowledged
                try:
                    self._rig.acknowledged.add(self._client.submit(file, key=file.stem))
                finally:
                    if restores != len(self._rig.restores):
                        self._resubmitted.add(file.stem)
                if self._whims.random() < 0.8:
                    self._unacknowledged = None

    def _write_jobnet(self):
        rng, name = self._jobnets, f"net{len(self._files)}"
        if len(self._files) % 5 != 2:
            return self._write(random_jobnet(rng, name, self._rig.codes))
        (folder := self._rig.folder / name).mkdir()
        for file in (files := [folder / f"{number}.csv" for number in range(rng.randint(1, 5))]):
            self._partner.begin(file)
        return self._write(glob_jobnet(rng, name, self._rig.codes, folder), list(map(str, files)))

    def _write(self, jobnet, files=()):
        name = jobnet["name"]
        self._rig.demands[name] = demands_of(jobnet, files)
        self._files[name] = self._rig.write(jobnet, name)
        return self._files[name]

    def interfere(self):
        """A trouble's runs are left to it. To rerun a key's second run would repeat its work by consent."""
        with suppress(BrokerAway):
            runs = self._client.runs(limit=2 * _MOST_LIVE_RUNS)
            if not (runs := [run for run in runs if run.name in self._files and run.name not in self._resubmitted]):
                return
            run = self._whims.choice(runs)
            path = self._whims.choice(list(self._rig.demands[run.name]))
            while self._whims.random() < 0.5:
                path = _LAST_PART.sub("", path) or path
            orders = [("kill", ""), ("kill", path), ("rerun", ""), ("rerun", path), ("priority", path)]
            action, path = self._whims.choices(orders, [1, 5, 4, 4, 2])[0]
            self._order(run, action, path, **{"to": self._whims.randint(-9, 9)} if action == "priority" else {})

    def watch_for_pauses(self):
        restores = list(self._rig.restores[-1:])
        if all(restore.is_over for restore in restores):
            with suppress(BrokerAway):
                if (found := read_pauses(self._rig.broker).restore) and restores == self._rig.restores[-1:]:
                    self.needless_pauses.append(found.in_words())
                    self._rig.client.resume()

    def settle(self):
        with suppress(BrokerAway):
            for run in self._client.runs():
                with suppress(InputError):  # A restore has just taken it.
                    self._settle_run(run)

    def _settle_run(self, run):
        if run.forgotten and run.state == "lost":
            if run.name in self._files.keys() - {ON_FILE} and self._whims.random() < 0.8:
                self._order(run, "rerun", "", file=self._files[run.name])
            else:
                self._order(run, "mark", "", "failed", "Not worth going on with.")
        elif run.state == "pending" and self._client.status(run.id).held:
            self._order(run, "kill", "")
        elif "lost" in run.counts and not run.forgotten:
            for path, record in job_records(self._client, run.id):
                self._settle_job(run, path, record)

    def _settle_job(self, run, path, record):
        """Only one that is known to be over. To settle one that still ran would pass `uses` by consent."""
        code = self._rig.codes.catch_up().exit_codes.get(Attempt(run.id, path, record.attempt))
        if record.state != "lost" or (code is None and record.may_still_run):
            return
        if self._whims.random() < 0.3:
            self._order(run, "rerun", path, force=True)
        else:
            succeeded = code is not None and code <= self._rig.demands[run.name][path].highest_success
            self._order(run, "mark", path, "succeeded" if succeeded else "failed", "As the job wrote.")

    def _order(self, run, action, path, *arguments, **options):
        """Each is given under a name of its own, by which its run's history shows it."""
        rig, steps = self._rig, self._rig.restore_steps
        order = Order(run.id, action, path, f"order{next(self._numbers)}", len(rig.codes.catch_up().sightings))
        if action == "rerun" and path:
            numbers = rig.codes.numbers[run.id].copy()
            order.repeats = {job: n for job, n in numbers.items() if order.covers(job)}
        where = list(filter(None, [path])) if action == "rerun" else path
        try:
            answer = getattr(self._client.acting_as(order.by), action)(run.id, where, *arguments, **options)
            if "no manager is up" not in answer:  # The next one may yet refuse it.
                order.answered_at = len(rig.codes.catch_up().sightings)
        except InputError as error:
            if steps == rig.restore_steps:
                log.debug("%s is refused: %s", order, error)
                return
            answer = error
        except (BrokerAway, NoManager) as error:
            answer = error
        order.may_be_forgotten = steps != rig.restore_steps or steps % 2 == 1
        log.debug("%s: %s", order, answer)
        self.orders.append(order)

    def close(self):
        self._client.close()
