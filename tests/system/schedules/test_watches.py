"""Watches on real folders and a real broker. The manager's term and the host's watchers run in the test's process."""

import os
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.json import encode

from jobnet import InputError
from jobnet.broker.agent.watches import store_reports, watches_of
from jobnet.broker.keys import HostKey, WatchKey
from jobnet.broker.stores.memory import Memory
from jobnet.broker.transport.address import Address
from jobnet.broker.transport.connection import Broker
from jobnet.client.schedules import Schedules
from jobnet.model.watches import Arrival, Arrived
from jobnet.text import printable
from jobnet_agent.rules import watched_files
from jobnet_agent.service import watcher
from jobnet_manager.service.duties.watches import check_watches
from jobnet_manager.tools.planning import plan_date
from tests.manager.service.stepping import SteppedTerm
from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.waiting import eventually


class Site:
    """The schedule `feed`, which watches a folder on the host `h`."""

    def __init__(self, cluster):
        self.cluster, self.redis, self.schedules = cluster, cluster.redis.client, Schedules(cluster.client)
        self.term, self.folder, self.watchers = SteppedTerm(cluster), cluster.folder / "in", {}
        self.folder.mkdir()

    def deploy(self, existing="run", glob="*.csv", host="h", name="feed", zone="UTC", settle="0s", looked_at=True):
        on_file = {"host": host, "glob": str(self.folder / glob), "existing": existing, "settle": settle}
        jobnet = {"name": name, "schedule": {"on_file": on_file, "timezone": zone}, "jobs": {"a": {"command": "true"}}}
        self.after_the_files_clock_has_moved()
        self.schedules.add(self.cluster.write(jobnet), project="p")
        if looked_at:
            self.cycle()

    def after_the_files_clock_has_moved(self):
        later = time.time() + 0.02
        eventually(lambda: time.time() > later)

    def cycle(self):
        self.term.term._ticker.wake_at = 1
        self.term.cycle()

    def start_agent(self, host="h"):
        """It knows nothing of any earlier one."""
        self.stop_agent()
        for watch in watches_of(self.cluster.broker, host):
            own = watcher.Watcher(Broker(Address.parse(self.cluster.url)), watch)
            self.watchers[watch.schedule] = own, threading.Thread(target=own.run, daemon=True)
            self.watchers[watch.schedule][1].start()

    def stop_agent(self):
        for own, thread in self.watchers.values():
            own.stopped.set()
            thread.join(1)
        self.watchers = {}

    def put(self, *names, text="1"):
        for name in names:
            (self.folder / ".part").write_text(text)
            (self.folder / ".part").rename(self.folder / name)

    def report(self, name="feed"):
        return self.watchers[name][0].report()

    def until(self, condition):
        eventually(lambda: self.cycle() or condition())

    def catch_up(self, files):
        """Until the host sees so many files, and has nothing more to offer."""
        self.until(lambda: (report := self.report()) and (report.matching, report.delayed) == (files, 0))

    def offer(self, host, *names, ago_ms=0):
        files = [Arrival(os.fsencode(self.folder) + b"/" + name, "1 1", 1, ago_ms) for name in names]
        self.redis.xadd(HostKey.OUTBOX.of(host), {"events": encode(Arrived("feed", files))})
        self.cycle()

    def forget_runs(self):
        """As expiry does, so that only the memory of files can keep them from running again."""
        self.redis.delete("jobnet:runs", "jobnet:runs:by-age", "jobnet:runs:open", "jobnet:runs:named:feed")
        self.redis.delete(*self.redis.keys("jobnet:run:*"))
        self.term.fail_over()

    @property
    def started(self):
        """In the order of `overlap`'s queue. No job ever ends here."""
        return [run.file.decode().removeprefix(f"{self.folder}/") for run in self.term.context.runs.open()]

    @property
    def known(self):
        return sorted(path.rpartition(b"/")[2].decode() for path in self.redis.hkeys(WatchKey.FILES.of("h", "feed")))


@pytest.fixture
def site(cluster, monkeypatch):
    for name in ("_SHORTEST_REST_S", "_LONGEST_REST_S", "_OFFERING_S", "_TIDY_S"):
        monkeypatch.setattr(watcher, name, 0.02)
    yield (site := Site(cluster))
    site.stop_agent()


def test_a_file_starts_one_run_through_restarts_deploys_and_expiry_and_another_if_it_changes(site):
    site.put("old.csv", ".hidden.csv", "other.txt")
    (site.folder / "folder.csv").mkdir()
    site.deploy()
    site.start_agent()
    site.catch_up(1)
    assert site.started == ["old.csv"]

    site.forget_runs()
    site.deploy(settle="0.001s")
    site.schedules.remove("feed")
    site.cycle()
    site.deploy()
    site.start_agent()
    site.put("new.csv")
    site.catch_up(2)
    assert site.started == ["new.csv"]

    with (site.folder / "old.csv").open("a") as file:
        file.write("more")
    site.until(lambda: site.started == ["new.csv", "old.csv"])


def test_ignore_leaves_out_only_what_was_there_at_the_first_deploy(site):
    site.put("before.csv", "before.txt")
    site.deploy("ignore", looked_at=False)
    site.put("unseen.csv")
    os.utime(site.folder / "unseen.csv", (0, 0))
    site.deploy("ignore", glob="*")
    site.start_agent()
    site.catch_up(3)
    assert site.started == ["unseen.csv"]

    (site.folder / "before.csv").chmod(0o600)
    site.start_agent()
    site.catch_up(3)
    assert site.started == ["unseen.csv"]
    states = [site.schedules.why("feed", str(site.folder / name)) for name in ("before.csv", "unseen.csv", "x", ".x")]
    assert [file.state for file in states] == ["ignored", "started", "unseen", "unmatched"]
    assert states[1].run == site.cluster.client.runs()[0].id


def test_ignore_leaves_out_a_late_mounts_old_files_but_no_link_or_folder_that_is_put_in(site):
    late, batch = site.folder.with_name("late"), site.folder.with_name("batch")
    for folder in (late / "x", batch):
        folder.mkdir(parents=True)
        (folder / "old.csv").touch()
    site.deploy("ignore", glob="*/*.csv")
    site.start_agent()
    site.catch_up(0)
    site.after_the_files_clock_has_moved()
    (late / "x/link.csv").symlink_to("old.csv")
    late.rename(site.folder)
    site.catch_up(2)
    batch.rename(site.folder / "y")
    site.catch_up(3)
    assert site.started == ["x/link.csv", "y/old.csv"]


def test_any_run_of_a_date_that_ended_well_satisfies_a_wait_and_a_day_with_no_file_does_not(site):
    site.deploy()
    client, today = site.cluster.client, datetime.now(UTC).date()
    good, _ = (site.schedules.run("feed", file=str(site.folder / name), date=today) for name in ("a.csv", "b.csv"))
    site.term.go()
    site.term.report(good, "ended", exit_code=0)
    waiter = site.cluster.write({"jobs": {"a": {"wait_for": {"jobnet": "feed", "date": "0"}}}})
    runs = [client.submit(waiter, date=date) for date in (today, today + timedelta(1))]
    site.term.go()
    assert [site.term.state(run) for run in runs] == ["succeeded", "running"]
    assert "has had no file" in " ".join(client.why(runs[1]))


def test_a_half_written_file_starts_nothing_and_holds_up_no_other(site):
    site.deploy()
    site.start_agent()
    with (site.folder / "half.csv").open("w"):
        site.put("whole.csv")
        site.until(lambda: site.started and [delay for _, delay in site.report().first_delayed] == ["open"])
        assert site.started == ["whole.csv"]
        store_reports(site.cluster.broker, "h", {"feed": site.report()})
        assert "open for writing" in site.schedules.get("feed").on_file.waiting[0].message
    site.until(lambda: site.started == ["whole.csv", "half.csv"])


@pytest.mark.parametrize("obstacle", ["schedule", "cluster", "memory"])
def test_files_wait_out_a_pause_or_a_full_broker_and_then_start_in_their_order(site, obstacle):
    site.deploy()
    context, client = site.term.context, site.cluster.client
    begin, end = {
        "schedule": (lambda: site.schedules.pause("feed"), lambda: site.schedules.resume("feed")),
        "cluster": (client.pause, client.resume),
        "memory": (lambda: setattr(context, "memory", Memory(2, 1)), context.read_memory),
    }[obstacle]
    begin()
    site.put("b.csv", "a.csv")
    os.utime(site.folder / "b.csv", (1, 1))
    site.start_agent()
    site.until(lambda: site.redis.exists(HostKey.OUTBOX.of("h")) and not site.redis.xlen(HostKey.OUTBOX.of("h")))
    assert site.started == []
    end()
    site.catch_up(2)
    assert site.started == ["b.csv", "a.csv"]


def test_a_file_that_has_left_is_forgotten_but_not_one_whose_folder_is_away(site, monkeypatch):
    site.put("stays.csv", "leaves.csv")
    site.deploy()
    site.start_agent()
    site.catch_up(2)
    (site.folder / "leaves.csv").unlink()
    site.until(lambda: site.known == ["stays.csv"])
    site.forget_runs()

    away = site.folder.rename(site.folder.with_name("away"))
    site.until(lambda: "cannot be read" in site.report().trouble)
    site.folder.mkdir()
    site.start_agent()
    site.until(lambda: not site.redis.hvals(WatchKey.FILES.of("h", "feed"))[0].endswith((b",0]", b"false]")))
    site.folder.rmdir()
    away.rename(site.folder)
    site.catch_up(1)
    assert (site.started, site.known) == ([], ["stays.csv"])

    monkeypatch.setattr(watched_files, "FORGET_UNSEEN_MS", 0)
    site.folder.rename(away)
    site.folder.mkdir()
    site.until(lambda: not site.known)


def test_a_broker_that_forgot_a_file_hears_of_it_again_and_gives_its_run_the_same_id(site):
    site.put("a.csv")
    site.deploy()
    site.start_agent()
    site.catch_up(1)
    [before] = site.cluster.client.runs()
    site.forget_runs()
    site.redis.delete(WatchKey.FILES.of("h", "feed"))
    site.watchers["feed"][0]._is_in_step = False  # As after any break in its connection.
    site.until(lambda: [run.id for run in site.cluster.client.runs()] == [before.id])


def test_a_watch_that_moves_to_another_host_takes_its_memory_along(site):
    site.put("a.csv")
    site.deploy()
    site.start_agent()
    site.catch_up(1)
    site.forget_runs()
    site.deploy(host="g")
    assert not watches_of(site.cluster.broker, "h")
    site.start_agent("g")
    site.put("b.csv")
    site.catch_up(2)
    assert site.started == ["b.csv"]


def test_a_host_starts_only_its_own_watches_with_paths_that_fit_and_each_once(site):
    site.deploy(glob="*/*.csv")
    site.offer("g", b"x/other host.csv")
    site.offer("h", b"../up.csv", b"x/a.txt", b"x/\0.csv", b"x/a.csv", b"x/a.csv")
    site.offer("h", b"x/a.csv")
    assert site.started == ["x/a.csv"]


def test_a_run_is_dated_the_day_that_its_file_was_seen_but_not_before_its_schedule(site):
    site.deploy(zone="Pacific/Kiritimati")
    two_days_ago = int(time.time() * 1000) - 2 * 86_400_000
    site.redis.hset("jobnet:schedule:feed", "created_at", two_days_ago)
    site.deploy(zone="Pacific/Kiritimati", settle="1s")
    site.offer("h", b"a.csv", ago_ms=10**12)
    assert site.cluster.client.runs()[0].date == f"{datetime.fromtimestamp(two_days_ago / 1000 + 14 * 3600, UTC):%F}"


def test_health_names_a_watch_whose_host_is_away_unless_it_is_paused(site):
    site.deploy()
    site.term.hear(1)
    site.term.do(check_watches)
    assert "h is offline" in site.term.problems["watch:feed"]
    site.schedules.pause("feed")
    site.term.do(check_watches)
    assert "watch:feed" not in site.term.problems


def test_a_file_that_comes_back_unchanged_leaves_that_days_skip_for_the_next(site):
    site.deploy(zone="Etc/GMT+12")
    site.offer("h", b"a.csv")
    site.redis.delete(WatchKey.FILES.of("h", "feed"))
    site.deploy(zone="Etc/GMT-14")
    day = f"feed@{(datetime.now(UTC) + timedelta(hours=14)).date()}"
    said = site.cluster.client.skip(day)

    site.offer("h", b"a.csv", b"b.csv")

    assert site.known == ["a.csv", "b.csv"]
    assert site.term.context.engine.runs[site.cluster.client.summary(day).id].root.record.skip
    assert "next file" in said


def test_the_command_that_why_gives_names_an_odd_file_exactly(site):
    site.put(name := os.fsdecode(b"it's \\ \x8f\n.csv"))
    site.deploy("ignore")
    site.start_agent()
    site.catch_up(1)
    told = site.schedules.why("feed", path := f"{site.folder}/{name}")
    word = printable(told.message).split("--file ")[1].rpartition("`")[0]
    assert subprocess.check_output(["bash", "-c", f"printf %s {word}"]) == os.fsencode(path)
    assert "$'" in site.schedules.why("feed", told.path).message


def test_a_plan_tells_runs_apart_by_their_files(site):
    site.deploy()
    site.offer("h", b"a.csv", b"b.csv")
    day = datetime.fromisoformat(site.cluster.client.runs()[0].date).date()
    planned = plan_date(site.cluster.client, day).runs
    assert {run.file for run in planned} == {f"{site.folder}/a.csv", f"{site.folder}/b.csv"}


def test_a_run_by_hand_needs_a_file_that_fits(site):
    site.deploy()
    for file, words in [(None, "Add --file"), ("/etc/passwd", "only on files that fit")]:
        with pytest.raises(InputError, match=words):
            site.schedules.run("feed", file=file)
    site.schedules.run("feed", file=str(site.folder / "a.csv"))
    assert site.started == ["a.csv"]


@needs_fuse
def test_a_dead_mount_is_reported_and_holds_up_no_other_watch(site, monkeypatch):
    monkeypatch.setattr(watcher, "HUNG_S", 0.1)
    with dead_mount(site.folder / "mount"):
        site.deploy(name="hangs", glob="mount/*")
        site.deploy()
        site.start_agent()
        site.until(lambda: (report := site.report("hangs")) and "does not answer" in report.trouble)
        site.put("a.csv")
        site.until(lambda: site.started == ["a.csv"])
