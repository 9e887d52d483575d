"""Every key and channel, spelled once. The scripts get these same names as tables."""

from enum import StrEnum, auto

FORMAT_VERSION = 3
PREFIX = "jobnet:"
FILE_WAIT = "!file"
"""Marks a sent file wait in a host's `PHASES`. It stands where a command has its class, which cannot hold a `!`."""


class Key(StrEnum):
    """The keys that belong to no one run or host."""

    FORMAT = PREFIX + "format"
    """String: the version of the format of all these keys."""
    LEADER = PREFIX + "leader"
    """Hash: the leading manager's `token` and `name`, its lease's end `until`, and the id of its last `commit`.

    `commits` counts those of all leaders, and `lost` is set by a manager that has found that count gone back.
    """
    SETTINGS = PREFIX + "settings"
    """String: the `ManagerSettings` of the manager that led last."""
    REQUESTS = PREFIX + "requests"
    """Stream: `Request`s that no manager has handled yet."""
    HOSTS = PREFIX + "hosts"
    """Set: every host that has had an agent, a login or a job."""
    RUNS = PREFIX + "runs"
    """Hash: each run's `RunRecord`, by id."""
    RUNS_BY_AGE = PREFIX + "runs:by-age"
    """Sorted set: every run, by the time of its submission."""
    RUNS_OPEN = PREFIX + "runs:open"
    """Set: the runs that a manager must hold in memory."""
    RUNS_ENDED = PREFIX + "runs:ended"
    """Sorted set: ended runs, by the time of their end."""
    RUNS_BY_KEY = PREFIX + "runs:by-key"
    """Hash: the run that each `submit --key` started."""
    RUNS_PURGED = PREFIX + "runs:purged"
    """Hash: the `RunRecord` of each purged run until it would have expired, so that nothing starts it again."""
    RUNS_EXPIRING = PREFIX + "runs:expiring"
    """Sorted set: ended and purged runs, by the `STOPWATCH` at their last change, or infinity until that is noted."""
    RUNS_TO_PACK = PREFIX + "runs:to-pack"
    """Hash: the ended runs that have records to pack, each with a cursor into its `UNITS`."""
    RUNS_TO_ARCHIVE = PREFIX + "runs:to-archive"
    """Hash: the runs that have changed since the archive last took them, each with a random stamp of that change."""
    ARCHIVE = PREFIX + "archive"
    """Hash: the `id` of the archive that has all other ended runs, and how many `batches` it is known to have.

    `replaced_at` is when it was found to lack runs that are gone, and `missed_at` when one last went unarchived.
    """
    ARCHIVE_REPORTS = PREFIX + "archive:reports"
    """Hash: each manager's `ArchiveReport`, by its name."""
    AUDIT_CHANGES = PREFIX + "audit:changes"
    """Stream: the audit trail's `Entry`s, less those of the next three. `ARCHIVE` has how far it has got in each."""
    AUDIT_STARTS = PREFIX + "audit:starts"
    """Stream: an `Entry` for each run that someone started."""
    AUDIT_ACCESS = PREFIX + "audit:access"
    """Stream: an `Entry` for each sign-in, each request that a role did not allow, and each refused start."""
    AUDIT_STRANGERS = PREFIX + "audit:strangers"
    """Stream: an `Entry` for each refusal of a caller with no valid token."""
    AUDIT_LEFT_OUT = PREFIX + "audit:left-out"
    """Hash: how many entries were too many for those two streams, by caller."""
    AUDIT_TRIMMED = PREFIX + "audit:trimmed"
    """Hash: for each of those streams, the time of the last entry that was dropped."""
    STOPWATCH = PREFIX + "stopwatch"
    """Hash: the milliseconds that managers have led, as the `reading` saved `by` a process `at` its monotonic time."""
    EXPIRED_THROUGH = PREFIX + "expired-through"
    """String: the latest time at which a run that has expired was submitted."""
    DATES_EXPIRING = PREFIX + "dates-expiring"
    """Sorted set: the keys of the record of dates, by the `STOPWATCH` when each was last written."""
    DATES_SINCE = PREFIX + "dates-since"
    """String: when the record of dates was built from format 1, which knew only of the runs that it still kept."""
    DATES_SKIPPED = PREFIX + "dates-skipped"
    """String: how often a date with no run has come to count as skipped."""
    PURGES = PREFIX + "purges"
    """Stream: `Purge`s that no manager has finished yet."""
    PLANS = PREFIX + "plans"
    """Hash: the compressed `Plan`s of packed runs, by digest."""
    PLAN_USERS = PREFIX + "plans:users"
    """Hash: how many runs share each of those."""
    GOOD_TAILS = PREFIX + "tails:good"
    """Sorted set: the runs that have tails of attempts that ended well, by the time of the oldest."""
    OTHER_TAILS = PREFIX + "tails:other"
    """Sorted set: the same for all other attempts."""
    TAIL_BYTES = PREFIX + "tails:bytes"
    """Hash: about how much memory tails take, by run, and in all under "*"."""
    REFUSALS = PREFIX + "refusals"
    """Hash: how many attempts have failed to start, by "host class reason"."""
    RECENT_REFUSALS = PREFIX + "refusals:recent"
    """List: the latest `Refusal`s, newest first."""
    SCHEDULES = PREFIX + "schedules"
    """Set: the names of the schedules."""
    SCHEDULES_CHANGED = PREFIX + "schedules:changed"
    """Stream: the names of schedules that were added or removed since a manager last looked."""
    SCHEDULES_DUE = PREFIX + "schedules:due"
    """Sorted set: schedules, by the time of their next tick."""
    SCHEDULES_PROGRESS = PREFIX + "schedules:progress"
    """Hash: each schedule's `Progress`, by name."""
    WATCHES = PREFIX + "watches"
    """Hash: the `Watch` of each schedule that starts on files, by its name."""
    LAST_DEPLOY = PREFIX + "last-deploy"
    """String: the id of the last deploy or removal. A deploy is stored only if none came while it was checked."""
    NOTICES = PREFIX + "notices"
    """Stream: `Notice`s that are neither delivered nor given up on."""
    NOTICE_TRIES = PREFIX + "notices:tries"
    """Hash: the `Tries` of each notice whose delivery has failed so far, by its entry in `NOTICES`."""
    NOTICE_DIGESTS = PREFIX + "notices:digests"
    """Hash: a `Digest` for each subject that had a notice within the last minute."""
    FAILING_CHANNELS = PREFIX + "notices:failing"
    """Hash: the last `ChannelFailure` of each channel that has delivered nothing since, by its name."""
    OFFLINE_HOSTS = PREFIX + "hosts:offline"
    """Set: the hosts whose present silence has had its notice."""
    BLOCKING_HOSTS = PREFIX + "hosts:blocking"
    """Hash: for each drained or troubled host that jobs wait for, since when, and when that last had a notice."""
    HOSTS_RETIRING = PREFIX + "hosts:retiring"
    """Hash: the hosts that `jobnet retire` named and no manager has forgotten yet, each with its last `heard`."""
    PAUSES = PREFIX + "pauses"
    """String: the cluster's `Pauses`."""
    BREAKS = PREFIX + "breaks"
    """String: the `Breaks` that managers have noticed."""
    HOSTS_HEARD = PREFIX + "hosts:heard"
    """Hash: for each host, the number of the latest break since which it has been heard, or `RETIRED`."""
    CLAIMS = PREFIX + "claims"
    """Hash: the host of each claimed attempt that must wait, as its copy is not made or its run is set aside."""
    SEALING_KEY = PREFIX + "sealing-key"
    """String: the secret with which managers seal an `Origin`."""
    RUNS_SET_ASIDE = PREFIX + "runs:set-aside"
    """Set: the runs that the manager cannot handle, and that nobody has killed or purged yet."""
    MANAGER_PROBLEMS = PREFIX + "problems"
    """Hash: the message of each `Problem` that only the leading manager can see, by its id."""
    PROBLEMS_TOLD = PREFIX + "problems:told"
    """Hash: the id of each `Problem` that has had its notice, with the time when it went away, or 0."""
    TOKENS = PREFIX + "tokens"
    """Hash: each named `Token`, by its name."""
    STANDBYS = PREFIX + "standbys"
    """Sorted set: the names of managers that stand by, by the time when each last asked to lead."""
    BROKER_SAMPLES = PREFIX + "samples"
    """List: hourly `Sample`s of the broker's memory and replicas, newest first."""


class RunKey(StrEnum):
    PLAN = auto()
    """Hash: the compressed `Plan`, in numbered chunks, until packing moves it to `Key.PLANS`."""
    UNITS = auto()
    """Hash: each `UnitRecord`, by the unit's index, until it is packed."""
    PACKED = auto()
    """Hash: the records and history of a run that has ended, compressed. See `stores/packed.py`."""
    LISTS = auto()
    """Hash: the pieces of the lists that its jobs wrote for a `for_each`, by `StoredList.field`."""
    TAILS = auto()
    """Hash: the last output of each attempt, by its id, while the broker has room for it."""
    GOOD_TAILS = "tails:good"
    """List: a `TailInLine` for each of those whose attempt ended well, oldest first."""
    OTHER_TAILS = "tails:other"
    """List: the same for all other attempts."""
    DROPPED_TAILS = "tails:dropped"
    """String: a fingerprint of each attempt whose tail was dropped, to tell it from one that wrote nothing."""
    HISTORY = auto()
    """List: `HistoryEntry`s, oldest first, until they are packed."""
    ENDED = auto()
    """Stream: exists for a minute after the run's end, to wake those who wait for it."""

    def of(self, run: str) -> str:
        return f"{PREFIX}run:{run}:{self}"


class NameKey(StrEnum):
    """The keys of a jobnet's name, which comes after each. The others outlast its schedule."""

    SCHEDULE = PREFIX + "schedule:"
    """See `schedule_key`."""
    RUNS = PREFIX + "runs:named:"
    """Sorted set: its runs, by the time of their submission."""
    DATES = PREFIX + "dates:"
    """Hash: each `DateRecord` of one month, by its day. See `month_key`."""
    EARLIEST_DATE = PREFIX + "earliest-date:"
    """String: the earliest business date that has had a run."""
    PROJECT = PREFIX + "project-of:"
    """String: the project of its newest run. It lasts as long as the record of its dates."""
    ORDERS_AHEAD = PREFIX + "orders-ahead:"
    """Hash: the `Order`s that wait for a run, by its date."""
    REPLACED_RULES = PREFIX + "replaced-rules:"
    """List: each `Era` of its schedule that a deploy has ended since the manager last looked, oldest first."""
    LAST_RULE = PREFIX + "last-rule:"
    """String: the `Rule` that its schedule had when it was removed. It expires."""

    def of(self, name: str) -> str:
        return self + name


class HostKey(StrEnum):
    """A host's own login reaches these and nothing else, so nothing in them is trusted."""

    AGENT = auto()
    """Hash: who serves the host, in which `format`, and when it was last `heard`; the manager's `keep`.

    No job starts while `drained` or `paused` is "1", or while `trouble` says why the host cannot start any.
    `undrained_at` is when one of those last ended. `warning` is for a person, and keeps nothing from starting.
    Nor does one start while `doubts` has the `turn` to which the broker went back. See `attach.lua`.
    """
    CONFIGURED = auto()
    """Hash: the limits in the agent's file, by "max_running CLASS" and "max_waiting CLASS". Empty if left out."""
    OVERRIDES = auto()
    """Hash: the limits that an operator has set, by the same fields."""
    INBOX = "inbox:3"  # An older agent reads another key, and so gets no job that it would misread.
    """Stream: attempts sent and not yet decided. An entry holds the ids of those sent together."""
    OUTBOX = auto()
    """Stream: `Event`s that no manager has handled yet, a list to an entry; and `Arrived` files."""
    STOPS = auto()
    """Stream: slot holders to kill, or not to start after all. An empty list only wakes the agent."""
    WITHDRAWN = auto()
    """Stream: attempts that the manager stopped before they had a slot, for the agent's journal."""
    JOBS = auto()
    """Hash: each live `Attempt`, by id."""
    PHASES = "places"  # The stored name, which older agents use too.
    """Hash: "PHASE CLASS" for each live attempt: sent, waiting, running, or watching for a file.

    A sent one is stored as "offered", because an agent of format 2 admits whatever it finds here as "sent".
    """
    RUNNING = auto()
    """Set: the slot holders. With ":CLASS" after it, those of one class."""
    WAITING = auto()
    """With ":CLASS" after it, a sorted set: that class's waiting attempts, by priority and arrival."""
    QUEUES = auto()
    """Set: the classes in which attempts wait."""
    INHERITED = auto()
    """Set: slot holders from before the present state folder or boot, which must never be started."""
    MARKERS = auto()
    """Set: the id prefixes of groups that are being killed."""
    RUNS = auto()
    """Set: the runs that have sent jobs here and have not expired."""

    def of(self, host: str) -> str:
        return host_prefix(host) + self


class WatchKey(StrEnum):
    """The keys of a host's watches. They are as little trusted as its others, and outlast its retirement."""

    WATCHES = auto()
    """Hash: the host's share of `Key.WATCHES`."""
    REPORTS = "watches:reports"
    """Hash: the `WatchReport` of each of those, by its schedule's name."""
    FILES = "watches:files:"
    """With a schedule's name after it, a hash: each `KnownFile`, by its path. It expires once the watch has ended."""

    def of(self, host: str, schedule: str = "") -> str:
        return host_prefix(host) + self + schedule


def host_prefix(host: str) -> str:
    return f"{PREFIX}host:{{{host}}}:"


def answer_key(request: str) -> str:
    """Stream: the manager's `Answer` to an order or to a test notice. It expires."""
    return f"{PREFIX}answer:{request}"


def asked_key(request: str) -> str:
    """String: an order with this id is recorded. It expires."""
    return f"{PREFIX}asked:{request}"


def unanswered_key(order: str) -> str:
    """String: the `Entry` of an order that found no manager up, for the one that answers it to complete. It expires."""
    return f"{PREFIX}audit:unanswered:{order}"


def ration_key(by: str) -> str:
    """String: how many rationed entries this caller has caused in the audit trail. It expires after an hour."""
    return f"{PREFIX}audit:ration:{by}"


def refusals_key(host: str) -> str:
    """List: like `Key.RECENT_REFUSALS`, for one host. It is none of the keys that the host can write."""
    return f"{PREFIX}refusals:of:{host}"


def correction_key(order: str) -> str:
    """Hash: the corrected plan that a rerun brings, in numbered chunks, until the manager has read it. It expires."""
    return f"{PREFIX}correction:{order}"


def month_key(name: str, date: str) -> str:
    """The `NameKey.DATES` that holds this date. Redis packs so small a hash into a third of the memory."""
    return f"{NameKey.DATES.of(name)}:{date[:7]}"


def schedule_key(name: str) -> str:
    """Hash: the fields of a `Schedule`, its compressed `plan`, and the `manual_run` that was last started from it."""
    return NameKey.SCHEDULE.of(name)


def versions_key(name: str) -> str:
    """List: a schedule's kept `Version`s, newest first. It expires once the schedule is removed."""
    return f"{PREFIX}versions:{name}"


def source_key(name: str, version: int | str) -> str:
    """String: the compressed `Source` of one of those versions."""
    return f"{PREFIX}source:{name}:{version}"


def staged_key(deploy: str, name: str, part: str) -> str:
    """What becomes a `schedule_key` or a `source_key` if this deploy is stored. It expires otherwise."""
    return f"{PREFIX}staged:{deploy}:{part}:{name}"


def misses_key(name: str) -> str:
    """List: a schedule's latest `Miss`es, newest first."""
    return f"{PREFIX}misses:{name}"


def session_key(digest: str) -> str:
    """String: a browser's `Session`, by the digest of its cookie. It expires."""
    return f"{PREFIX}session:{digest}"


def sessions_key(name: str) -> str:
    """List: the `session_key` of each of the latest sessions under one name, newest first. It expires."""
    return f"{PREFIX}sessions:{name}"


def output_channel(host: str, database: int, reader: str = "") -> str:
    """Channel: requests for a job's output or, with `reader`, the replies. Channels span databases."""
    return f"{host_prefix(host)}output:{database}:{reader}"
