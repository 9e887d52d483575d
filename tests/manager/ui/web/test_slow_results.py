import threading
from itertools import count

from jobnet_manager.ui.web.slow_results import SlowResults
from tests.support.waiting import eventually


class Clock:
    now = 1.0

    def __call__(self):
        return self.now


def test_a_result_is_kept_for_its_fair_time_and_worked_out_again_after_a_change():
    slow, work = SlowResults(lambda cpu_s: 500, clock := Clock()), count(1).__next__
    eventually(lambda: slow.get("key", work, True) == 1)
    clock.now += 499
    assert slow.get("key", work, True) == 1
    clock.now += 2
    eventually(lambda: slow.get("key", work, True) == 2)
    slow.outdate()
    eventually(lambda: slow.get("key", work, True) == 3)
    assert slow.wanted() == 1
    clock.now += 70
    assert slow.wanted() == 0


def test_nobody_waits_for_slow_work_and_only_one_piece_is_done_at_a_time():
    slow, gate, started = SlowResults(lambda cpu_s: 500, Clock()), threading.Event(), []

    def get(key):
        return slow.get(key, lambda: started.append(key) or gate.wait(30), True)

    assert (get("first"), get("second")) == (None, None)
    assert eventually(lambda: started) == ["first"]
    slow.outdate()
    gate.set()
    eventually(lambda: get("second"))
    eventually(lambda: get("first") and started == ["first", "second", "first"])
