from jobnet_manager.service.clock import TRUSTED_AFTER_MS, Clock

START, HOUR = 10**12, 3_600_000


class Machine:
    def __init__(self):
        self.elapsed = 0
        self.clock = Clock(lambda: self.elapsed)
        self.clock.observe(START)

    def read(self, after_ms, broker_is_off_by=0):
        self.elapsed += after_ms
        return self.clock.observe(START + self.elapsed + broker_is_off_by), self.clock.now() - START - self.elapsed


def test_a_small_correction_is_followed_at_once():
    assert Machine().read(1000, 2000) == (False, 2000)


def test_a_jump_is_followed_only_once_it_has_lasted():
    machine = Machine()
    assert machine.read(1000, HOUR) == machine.read(TRUSTED_AFTER_MS - 1, HOUR) == (False, 0)
    assert machine.read(1, HOUR) == (True, HOUR)
    assert machine.read(1000, HOUR) == (False, HOUR)


def test_a_second_jump_begins_the_wait_anew():
    machine = Machine()
    machine.read(1000, HOUR)
    assert machine.read(TRUSTED_AFTER_MS, -HOUR) == (False, 0)


def test_a_stamp_from_the_future_counts_as_now():
    clock = Machine().clock
    assert (clock.date(START + HOUR), clock.now()) == (START, START)
    assert (clock.date(START + 3), clock.now()) == (START + 3, START + 3)
