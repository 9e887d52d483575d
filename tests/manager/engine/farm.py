"""The engine's bench with hosts that admit by the real rule, and with host groups that it reads as a manager would."""

from msgspec.structs import replace

from jobnet.model.admission import HostModel, Limits, empty_loads
from jobnet.model.host_groups import GroupReading, Member
from jobnet.model.messages import Ended, Running, Waiting, split_attempt_id
from jobnet.model.states import Reason, State
from jobnet_manager.engine import Engine
from tests.manager.engine.bench import Bench

FRESH_MS, TIMEOUT_S = 250, 60


class Farm(Bench):
    def __init__(self, hosts, groups=None, resources=None):
        """A host is its `max_running`, or that for each class. By default the group `app` has them all."""
        limits = {name: own if isinstance(own, dict) else {"": own} for name, own in hosts.items()}
        self.hosts = {
            name: HostModel(empty_loads({class_name: Limits(most) for class_name, most in own.items()}))
            for name, own in limits.items()
        }
        self.groups = {"app": list(hosts)} if groups is None else groups
        self.offline, self.inboxes = set(), {name: {} for name in hosts}
        self.starts, self.refusals, self.readings = [], [], 0
        """Each start is the job's path and its host."""
        super().__init__(resources)

    def fail_over(self):
        self.engine = Engine(self.resources, None, self.groups, TIMEOUT_S * 1000)
        self.engine.set_time(self.now)
        self.engine.set_pauses(self.pauses)
        for run in filter(self.open_runs.__contains__, self.plans):
            self.load(run)

    def commit(self):
        for group in self.engine.groups_to_read():
            members = {host: self._member(host) for host in self.groups[group]}
            self.engine.tell_of_group(group, GroupReading(members, self.now + FRESH_MS, group in self.hosts))
            self.readings += 1
        decisions = super().commit()
        self.refusals += decisions.refusals
        for host, attempts in decisions.sends.items():
            self.inboxes.setdefault(host, {}).update({attempt.id: attempt for attempt in attempts})
        for host, changes in decisions.reorders.items():
            for attempt, priority in changes:
                self.hosts[host].reorder(attempt, priority)
                if attempt in self.inboxes[host]:
                    self.inboxes[host][attempt].priority = priority
        while self.stops:
            self._stop(*self.stops.pop(0))
        for host in sorted(self.hosts.keys() - self.offline):
            self._take_turn(host)
        return decisions

    def _member(self, name):
        host = self.hosts[name]
        standing = "offline" if name in self.offline else "ready"
        standing = "drained" if host.drained else "in trouble" if host.in_trouble else standing
        return Member(standing, {class_name: replace(load) for class_name, load in host.loads.items()})

    def _stop(self, host, stop):
        if stop.state == "killed" or stop.attempt not in self.hosts[host].running:
            self.inboxes[host].pop(stop.attempt, None)
            self.report(stop)

    def _take_turn(self, host):
        for attempt in self.hosts[host].promote():
            self._start(host, attempt)
        inbox, self.inboxes[host] = self.inboxes[host], {}
        for sent in inbox.values():
            terms = sent.class_name, sent.priority, sent.from_group
            verdict = self.hosts[host].arrive(sent.id, *terms) if sent.command else State.RUNNING
            if isinstance(verdict, Reason):
                self.report(Ended(sent.id, "failed_to_start", verdict))
            elif verdict is State.RUNNING:
                self._start(host, sent.id)
            else:
                self.report(Waiting(sent.id))

    def _start(self, host, attempt):
        self.starts.append((split_attempt_id(attempt)[1], host))
        self.report(Running(attempt))

    def report(self, event, host=None):
        if isinstance(event, Ended):
            self.hosts[self.sent[event.attempt][0]].leave(event.attempt)
        super().report(event, host)

    @property
    def started(self):
        return [path for path, _ in self.starts]

    def end_each_in_turn(self):
        """End the running jobs one at a time, until none is left. Returns all that have started."""
        while running := [attempt for host in self.hosts.values() for attempt in host.running]:
            self.report(Ended(running[0], exit_code=0, pid=42, ran_ms=0))
            self.settle()
        return self.started
