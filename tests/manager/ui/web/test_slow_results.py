import threading
from itertools import count

from jobnet_manager.ui.web import slow_results
from jobnet_manager.ui.web.slow_results import SlowResults
from tests.support.waiting import PATIENCE_S, eventually


class Clock:
    now = 1.0

    def __call__(self):
        return self.now


def test_a_result_is_kept_for_its_fair_time_and_worked_out_again_after_a_change(monkeypatch):
    monkeypatch.setattr(slow_results, "_PATIENCE_S", PATIENCE_S)
    slow, work = SlowResults(lambda cpu_s: 500, clock := Clock()), count(1).__next__
    assert slow.get("key", work, True) == 1
    clock.now += 499
    assert slow.get("key", work, True) == 1
    clock.now += 2
    assert slow.get("key", work, True) == 2
    slow.outdate()
    assert slow.get("key", work, True) == 3
    assert slow.wanted() == 1
    clock.now += 70
    assert slow.wanted() == 0


def test_nobody_waits_for_slow_work_and_only_one_piece_is_done_at_a_time(monkeypatch):
    slow, gate, started = SlowResults(lambda cpu_s: 500, Clock()), threading.Event(), []

    def get(key):
        return slow.get(key, lambda: started.append(key) or gate.wait(PATIENCE_S), True)

    assert (get("first"), get("second")) == (None, None)
    assert eventually(lambda: started) == ["first"]
    slow.outdate()
    gate.set()
    monkeypatch.setattr(slow_results, "_PATIENCE_S", PATIENCE_S)
    assert get("second") and get("first")
    assert started == ["first", "second", "first"]
