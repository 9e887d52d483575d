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
