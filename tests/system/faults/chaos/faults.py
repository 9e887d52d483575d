"""The faults. Each does its harm, lets it last, and undoes it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.support.harm import await_exit
from tests.system.faults.chaos import failovers
from tests.system.faults.chaos.jobnets import HOSTS
from tests.system.faults.chaos.restores import restore
from tests.system.faults.chaos.rig import MANAGERS, SHORT_HOST_TIMEOUT_S


def kill(rig, target, seconds):
    rig.processes[target].kill()
    time.sleep(seconds)
    _start(rig, target)


def stop(rig, target, seconds):
    rig.processes[target].stop()
    time.sleep(seconds)
    _start(rig, target)


def freeze(rig, target, seconds):
    rig.processes[target].freeze()
    time.sleep(seconds)
    rig.processes[target].thaw()


def _start(rig, target):
    """Without waiting for an agent or a manager, so that the next fault may catch it starting."""
    rig.processes[target].start(**{"wait": False} if target in HOSTS else {})


def reset(rig, target, seconds):
    rig.wires[target].reset()
    time.sleep(seconds)
    rig.wires[target].mend()


def black_hole(rig, target, seconds):
    rig.wires[target].black_hole()
    time.sleep(seconds)
    rig.wires[target].mend()


def lose_replies(rig, target, seconds):
    rig.wires[target].hold_replies()
    time.sleep(seconds)
    reset(rig, target, 0)


def kill_keeper(rig, target, seconds):
    """Frozen first, so that it dies with orders unread and jobs unreaped."""
    keepers = rig.keepers(target)
    for keeper in keepers:
        with suppress(psutil.Error):
            keeper.suspend()
    time.sleep(seconds)
    for keeper in keepers:
        with suppress(psutil.Error):
            keeper.kill()
    for keeper in keepers:  # Or a trouble might take a dying one for the host's keeper.
        await_exit(keeper.pid)


class Fault(NamedTuple):
    harm: Callable
    target: str
    seconds: float

    @property
    def kind(self):
        role = "agent" if self.target in HOSTS else "manager" if self.target in MANAGERS else self.target
        return f"{self.harm.__name__} {role}" if self.harm in (*_ON_PROCESSES, *_ON_WIRES) else self.harm.__name__

    @property
    def victim(self):
        """Each suffers one fault at a time. A process, its wire and its keepers can all suffer at once."""
        part = "wire" if self.harm in _ON_WIRES else "keepers" if self.harm is kill_keeper else "process"
        return self.target, part


_ON_PROCESSES, _ON_WIRES = (kill, stop, freeze), (reset, black_hole, lose_replies)
_FAILOVERS = (failovers.kill_primary, failovers.freeze_primary, failovers.cut_off_primary, failovers.switch_over)
_REDIS = ("redis",)
# Harms, their targets, and the weight of each harm. A leader that is killed costs the whole cluster a lease.
_EVERY_MODE = [
    ((*_ON_PROCESSES, *_ON_WIRES), tuple(HOSTS), (12, 6, 6, 6, 6, 12)),
    ((*_ON_PROCESSES, *_ON_WIRES), MANAGERS, (4, 4, 5, 4, 4, 8)),
    ((lose_replies,), ("operator",), (3,)),
]
_GENTLE = [*_EVERY_MODE, (_ON_PROCESSES, _REDIS, (6, 2, 3))]
_TABLES = {
    "gentle": _GENTLE,
    "harsh": [*_GENTLE, ((kill_keeper,), tuple(HOSTS), (12,)), ((restore,), _REDIS, (8,))],
    "sentinel": [
        *_EVERY_MODE,
        (_FAILOVERS, _REDIS, (1, 1, 1, 1)),
        ((failovers.kill_replica, failovers.kill_sentinel), _REDIS, (1, 1)),
    ],
}
_PAST_EVERY_TIMEOUT_S = 7
_PAST_THE_HOST_TIMEOUT_S = SHORT_HOST_TIMEOUT_S + 2.5


def random_faults(rng, mode):
    """Dealt from a shuffled deck, so that every hundred or so has every kind."""
    deck = [
        (harm, targets)
        for harms, targets, weights in _TABLES[mode]
        for harm, weight in zip(harms, weights, strict=True)
        for _ in range(weight)
    ]
    while True:
        rng.shuffle(deck)
        for harm, targets in deck:
            target = rng.choice(targets)
            yield Fault(harm, target, _duration(rng, harm, target, mode == "harsh"))


def _duration(rng, harm, target, harsh):
    if harm in (freeze, black_hole) and rng.random() < 0.08:
        return _PAST_EVERY_TIMEOUT_S
    if harsh and target in HOSTS and harm is not kill_keeper and rng.random() < 0.15:
        return _PAST_THE_HOST_TIMEOUT_S
    return rng.random() ** 2 * 0.8
