"""An operator who keeps the cluster busy, interferes at random, and settles lost jobs truthfully."""

import random
from collections import Counter
from contextlib import suppress

from jobnet import Client
from jobnet.errors import BrokerAway, InputError, NoManager
from tests.system.faults.chaos.evidence import Attempt, job_records
from tests.system.faults.chaos.jobnets import demands_of, random_jobnet

_LIVE_RUNS = 8


class Operator:
    def __init__(self, rig, seed):
        self._rig, self._client = rig, Client(rig.wires["operator"].url)
        self._jobnets, self._whims = random.Random(f"{seed} jobnets"), random.Random(f"{seed} whims")
        self._unacknowledged, self._names, self.actions = None, set(), Counter()

    def submit_more(self):
        """A submission in doubt is repeated with its key, and so are some that were acknowledged."""
        with suppress(BrokerAway):
            for _ in range(_LIVE_RUNS - sum(not run.has_ended for run in self._own_runs())):
                name, file = self._unacknowledged = self._unacknowledged or self._write_jobnet()
                self._rig.acknowledged.add(self._client.submit(file, key=name))
                if self._whims.random() < 0.8:
                    self._unacknowledged = None

    def _write_jobnet(self):
        self._names.add(name := f"net{len(self._names)}")
        jobnet = random_jobnet(self._jobnets, name, self._rig.codes)
        self._rig.demands[name] = demands_of(jobnet)
        return name, self._rig.write(jobnet, name)

    def _own_runs(self, **filters):
        """A trouble's runs are left to it."""
        return [run for run in self._client.runs(**filters) if run.name in self._names]

    def interfere(self):
        with suppress(BrokerAway):
            if not (runs := self._own_runs(limit=2 * _LIVE_RUNS)):
                return
            run = self._whims.choice(runs)
            parts = self._whims.choice(list(self._rig.demands[run.name])).split("/")
            path = "/".join(parts[: self._whims.randint(1, len(parts))])
            path = path.rpartition("[")[0] if path.endswith("]") and self._whims.random() < 0.5 else path
            orders = [("kill", ""), ("kill", path), ("rerun", ()), ("rerun", path)]
            self._order(run.id, *self._whims.choices(orders, [1, 5, 4, 4])[0])

    def settle_lost_jobs(self):
        """Only those that are known to be over. To settle one that still ran would pass `uses` by consent."""
        with suppress(BrokerAway, InputError):
            for run in self._client.runs():
                for path, record in job_records(self._client, run.id) if "lost" in run.counts else ():
                    code = self._rig.codes.catch_up().exit_codes.get(Attempt(run.id, path, record.attempt))
                    if record.state == "lost" and (code is not None or record.reason == "process_gone"):
                        self._settle(run, path, code)

    def _settle(self, run, path, code):
        if self._whims.random() < 0.3:
            self._order(run.id, "rerun", path, force=True)
        else:
            succeeded = code is not None and code <= self._rig.demands[run.name][path].highest_success
            self._order(run.id, "mark", path, "succeeded" if succeeded else "failed", "As the job wrote.")

    def _order(self, run, action, *arguments, **options):
        with suppress(InputError, NoManager):
            getattr(self._client, action)(run, *arguments, **options)
            self.actions[action] += 1

    def close(self):
        self._client.close()
