from jobnet_manager.service.outboxes import Outboxes

HOSTS = {f"host{number}" for number in range(1000)}


def test_a_busy_manager_reads_the_hosts_in_use_and_all_of_them_five_times_a_second():
    outboxes, reads = Outboxes(), []
    for now in range(0, 1000, 2):
        outboxes.note_use(["host1"], now)
        hosts, block_ms = outboxes.choose(HOSTS, now, 1000)
        reads.append(len(hosts))
        assert len(hosts) == 1000 or block_ms <= 200
    assert (reads.count(1000), reads.count(1)) == (5, 495)


def test_an_idle_manager_waits_on_every_host():
    outboxes = Outboxes()
    outboxes.note_use(["host1"], 0)
    assert outboxes.choose(HOSTS, 1000, 900) == outboxes.choose(HOSTS, 1001, 900) == (HOSTS, 900)


def test_what_a_commit_has_no_room_for_is_not_read_again_and_holds_up_no_other_host():
    outboxes = Outboxes()
    assert next(outboxes.take({"noisy": [1, 2, 3], "loud": [4, 5]})) == ("noisy", 1)

    assert outboxes.choose({"noisy", "loud", "quiet"}, 0, 900) == ({"quiet"}, 0)
    assert [entry for _, entry in outboxes.take({"quiet": [6]})] == [6, 4, 2, 5, 3]
    assert outboxes.choose({"noisy"}, 0, 900) == ({"noisy"}, 900)
