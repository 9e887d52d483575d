"""Reading hosts' claims: bringing forgotten runs back, and having the engine adopt forgotten attempts."""

import datetime
from collections import defaultdict
from collections.abc import Sequence

from msgspec.json import encode
from msgspec.structs import replace

from jobnet.broker.keys import HostKey, Key, RunKey, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.hosts import ask_about
from jobnet.broker.manager.runs import add_to_history, replace_plan
from jobnet.broker.stores.dates import DateStore
from jobnet.broker.stores.runs import pack_plan
from jobnet.broker.stores.schedules import Damage, ScheduleStore
from jobnet.log import log
from jobnet.model.breaks import Restore
from jobnet.model.claims import ClaimsPage, Origin, RunClaims, is_genuine, read_origin
from jobnet.model.messages import Order, Running, run_of, split_attempt_id
from jobnet.model.plan import MAX_UNITS, Plan
from jobnet.model.records import Action, PastAttempt, RunRecord, UnitRecord
from jobnet.model.states import UNDER_WAY, State
from jobnet.text import quoted
from jobnet_manager.engine import RunFault, forgotten, results
from jobnet_manager.engine.claimed_copies import can_make_copies, outdated
from jobnet_manager.engine.claims import Adoption, JobClaim, Trust, job_claims, was_taken_back
from jobnet_manager.engine.moves import announce
from jobnet_manager.engine.state import Run, Unit
from jobnet_manager.service.context import Context
from jobnet_manager.service.loading import Loader
from jobnet_manager.service.restores.origins import digest_of
from jobnet_manager.service.restores.watch import BreakWatch

_FULLEST_BROKER = 0.9
"""Beyond this share of the broker's memory, a run comes back only if a job of it may be running."""
_SMALL_RUN, _WAIT_MS_A_JOB = 100, 1
"""A larger run with no definition awaits its next page in memory, for many times as long as it would take to load."""
_LIST_IS_GONE = "Its host had it before a restore, but the list that it was made from did not come back."


class Recovery:
    def __init__(self, context: Context, loader: Loader, watch: BreakWatch) -> None:
        self._context, self._loader, self._watch = context, loader, watch
        self._early = defaultdict[str, dict[str, str]](dict)
        """What is in `Key.CLAIMS`, by run."""
        self._grown = set[Run]()
        """The runs whose stand-in plans this commit has yet to store."""
        self._awaiting: dict[Run, int] = {}
        """Until when each stays in memory for more claims."""

    def begin(self) -> None:
        self._grown.clear()
        self._awaiting.clear()
        self._early.clear()
        for piece in self._context.broker.scan_hash(Key.CLAIMS):
            for attempt, host in piece.items():
                self._early[run_of(attempt.decode())][attempt.decode()] = host.decode()

    def hear(self, host: str, page: ClaimsPage, at: int, commit: Commit) -> None:
        if not self._watch.believes(host):
            if not (page.runs or page.is_last):
                log.warning("%s says that the broker lost writes, but there was no break since it was heard.", host)
                commit.add("end_doubts", host_prefix(host), page.token)
            return
        restore = self._watch.note_loss(f"host {host}", commit)
        for own in page.runs:
            self._hear_of_run(host, own, at, restore, commit)
        self._watch.store(commit)
        if page.is_last:
            commit.add("end_doubts", host_prefix(host), page.token)
            self._watch.look_at = 1

    def finish_commit(self, now: int, commit: Commit) -> None:
        """Call after each commit's pages, so that a plan is stored once, and together with its new jobs' records."""
        while self._grown:
            replace_plan(commit, (run := self._grown.pop()).record.id, run.plan)
        for run, until in list(self._awaiting.items()):
            if self._context.engine.runs.get(run.record.id) is not run:  # It has been given its definition.
                del self._awaiting[run]
            elif now >= until or not self._may_hear_more():
                del self._awaiting[run]
                run.awaits_claims = False
                run.engine.touched.setdefault(run, set())  # The decisions must name it, so that it is closed.

    def _hear_of_run(self, host: str, own: RunClaims, at: int, restore: Restore, commit: Commit) -> None:
        context, claims = self._context, job_claims(own.run, own.claims)
        is_proven = is_genuine(own.origin, self._watch.key, own.run, host)
        # A run that cannot be proven only ever comes back `lost`, and so starts nothing.
        took_part = is_proven or not context.breaks.was_ever_heard(host)
        is_new = own.run not in context.engine.runs and not self._load(own.run, commit)
        if is_new and took_part and (origin := read_origin(own.origin)):
            self._bring_back(own.run, origin, claims, is_proven, restore, commit)
        if (aside := context.engine.set_aside.get(own.run)) and (took_part or host in aside.hosts):
            self._keep(own.run, host, [each.event.attempt for each in claims if not was_taken_back(each.event)], commit)
        if not (run := context.engine.runs.get(own.run)) or not claims:
            return
        if run.record.forgotten and took_part:
            self._list_jobs(run, claims)
        if run.record.forgotten and took_part and len(run.units) > _SMALL_RUN:
            run.awaits_claims, self._awaiting[run] = True, context.clock.now() + len(run.units) * _WAIT_MS_A_JOB
        trust = Trust.TOOK_PART if took_part or host in run.hosts else Trust.STRANGER
        if adopted := self.adopt(run, host, claims, at, trust, commit):
            restore.attempts += adopted
            restore.note_run(run.record)
        if is_new and context.pauses.since is None:
            self._tell_of_late_run(host, run, commit)

    def _tell_of_late_run(self, host: str, run: Run, commit: Commit) -> None:
        """Whoever resumed the cluster has not seen it."""
        if run.record.forgotten:
            announce("failed", run.root)
        elif _has_work_left(run):
            log.error("%s has brought back a run that would go on. The cluster is paused again.", host)
            self._watch.pause(commit)

    def adopt(self, run: Run, host: str, claims: Sequence[JobClaim], at: int, trust: Trust, commit: Commit) -> int:
        """Returns how many of the attempts were news."""
        context, causes = self._context, len(run.engine.decisions.notice_causes)
        try:
            (adoption := Adoption(run, host, trust)).hear(claims, at, goes_on=context.pauses.since is not None)
            if run.record.forgotten:
                forgotten.call_lost(run, (claim.path for claim in claims))
                del run.engine.decisions.notice_causes[causes:]  # Without its `exit_codes`, no failure is certain.
        except Exception as error:
            raise RunFault(run.record.id) from error
        if adoption.adopted:
            commit.add("SADD", HostKey.RUNS.of(host), run.record.id)
        # An end may have gone by while the broker did not know its attempt.
        running = {claim.event.attempt for claim in claims if isinstance(claim.event, Running)}
        if unended := [attempt for attempt in adoption.adopted if attempt in running]:
            ask_about(commit, host, unended)
        self._keep(run.record.id, host, adoption.early, commit)
        return len({*adoption.adopted, *adoption.early})

    def _keep(self, run_id: str, host: str, attempts: Sequence[str], commit: Commit) -> None:
        """For claims that cannot be adopted until their copies are made, or their run is no longer set aside."""
        for attempt in attempts[: MAX_UNITS - len(self._early.get(run_id, ()))]:
            self._early[run_id][attempt] = host
            commit.add("HSET", Key.CLAIMS, attempt, host)

    def adopt_early_claims(self, now: int, commit: Commit) -> None:
        """Call before the engine advances, so that it sends none of the copies for which a list has just come."""
        for run_id in list(self._early):
            run, is_set_aside = self._context.engine.runs.get(run_id), run_id in self._context.engine.set_aside
            if not (run or is_set_aside or self._may_hear_more()):
                self._give_up_claims(run_id, commit)
            if not (run and not is_set_aside and run.engine.touched.get(run) and self._has_ripe_claims(run)):
                continue
            by_host = defaultdict[str, list[Running]](list)
            for attempt, host in (early := self._early.pop(run_id)).items():
                by_host[host].append(Running(attempt))
            commit.add_many("HDEL", Key.CLAIMS, list(early))
            for host, events in by_host.items():
                self.adopt(
                    self._context.engine.runs[run_id], host, job_claims(run_id, events), now, Trust.TOOK_PART, commit
                )

    def _has_ripe_claims(self, run: Run) -> bool:
        """One path stands for all in the same `for_each`."""
        paths = (split_attempt_id(attempt)[1] for attempt in self._early[run.record.id])
        makers = map(run.root.find_or_its_maker, {path.rpartition("[")[0]: path for path in paths}.values())
        return any(_is_ripe(maker) for maker in makers) or bool(outdated(run))

    def _may_hear_more(self) -> bool:
        """Another host may yet bring the list, and with it the run into memory."""
        breaks = self._context.breaks
        return not all(map(breaks.is_heard, self._context.hosts))

    def _give_up_claims(self, run_id: str, commit: Commit) -> None:
        """The run has ended without those copies. Its history is then the only place to tell that they may have run."""
        commit.add_many("HDEL", Key.CLAIMS, list(early := self._early.pop(run_id)))
        store = self._context.runs
        if not (run := store.find(run_id)) or run.set_aside:
            return
        root = store.tree(run_id, store.plan(run_id))
        for attempt, host in early.items():
            _, path, number = split_attempt_id(attempt)
            if not root.find(path):
                record = UnitRecord(State.LOST, message=_LIST_IS_GONE, host=host, attempt=number)
                add_to_history(commit, run_id, PastAttempt(path, record))

    def _load(self, run_id: str, commit: Commit) -> bool:
        """False if the broker has no trace of the run."""
        if (record := self._context.runs.find(run_id)) and not record.set_aside:
            self._loader.load(record, commit)
        return run_id in self._context.engine.set_aside or self._context.runs.find_even_if_purged(run_id) is not None

    def _bring_back(
        self, run_id: str, origin: Origin, claims: Sequence[JobClaim], is_proven: bool, restore: Restore, commit: Commit
    ) -> None:
        context = self._context
        is_live = any(isinstance(claim.event, Running) for claim in claims)
        has_expired = origin.submitted_at <= context.runs.expired_through()
        if not is_live and (has_expired or context.memory.share > _FULLEST_BROKER):
            return
        stored = self._stored_plan(origin) if is_proven and not has_expired else None
        if not (date := _date(origin)) or not (stored or claims):
            return
        empty = forgotten.empty_stand_in(origin.name, origin.given)
        plan = stored or forgotten.with_jobs(empty, {claim.path: claim.event for claim in claims})
        record = _record(run_id, origin, plan, is_whole=stored is not None)
        self._take_key(record, commit)
        for number, chunk in enumerate(pack_plan(plan)):
            commit.add("HSET", RunKey.PLAN.of(run_id), number, chunk)
        at = min(origin.submitted_at, context.breaks.noticed_at)
        commit.add("recover_run", run_id, encode(record), at, int(origin.uses_tick))
        add_to_history(commit, run_id, Action(context.clock.now(), "manager", "recover", (), "from hosts' journals"))
        orders = DateStore(context.broker).get(origin.name, date).orders_ahead if stored else []
        self._loader.load(replace(record, submitted_at=at, orders_ahead=orders), commit, plan)
        restore.runs, restore.runs_without_definition = restore.runs + 1, restore.runs_without_definition + (not stored)
        restore.note_run(record)
        log.warning("%s (%s) has come back %s.", run_id, record.name, "whole" if stored else "without its definition")

    def _stored_plan(self, origin: Origin) -> Plan | None:
        found = ScheduleStore(self._context.broker).each_current([origin.name] if origin.digest else [], Damage())
        return next((current.plan for current in found if digest_of(current.plan) == origin.digest), None)

    def _take_key(self, record: RunRecord, commit: Commit) -> None:
        """Someone may have submitted the key again, before any host could tell of its first run."""
        context = self._context
        if not record.key:
            return
        if not (other := context.broker.call("HGET", Key.RUNS_BY_KEY, record.key)):
            commit.add("HSETNX", Key.RUNS_BY_KEY, record.key, record.id)
            return
        run, key, record.key = context.engine.runs.get(other.decode()), record.key, ""
        if run and run.root.record.state is State.PENDING and not run.root.record.pending_end_state:
            context.engine.carry_out(Order(run.record.id, "hold", by="manager"))
            run.root.record.hold_reason = f"its key {quoted(key)} had run {record.id} before the restore."

    def _list_jobs(self, run: Run, claims: Sequence[JobClaim]) -> None:
        """Add the claimed jobs that its stand-in plan lacks."""
        new = {claim.path: claim.event for claim in claims if claim.path not in run.jobs_by_path}
        if new and len(run.units) + len(new) <= MAX_UNITS:
            forgotten.add_jobs(run, new)
            self._grown.add(run)


def reopen(context: Context, run: Run, plan: Plan) -> Run:
    """Open a run anew under another plan, with every unit pending."""
    record = run.summary()
    record.job_count = plan.root.job_count()
    run.engine.touched.pop(run, None)
    for job in run.units:
        if job.record.host and run.engine.under_way[job.record.host].get(job.attempt) is job:
            results.note_ended(job, job.record.host)
    context.engine.close(record.id)
    new = context.engine.open(record, plan)
    new.is_stored_as_ended = run.is_stored_as_ended
    new.root.touch()
    return new


def _record(run_id: str, origin: Origin, plan: Plan, is_whole: bool) -> RunRecord:
    record = RunRecord(run_id, origin.name, origin.date, by=origin.by, key=origin.key, project=origin.project)
    record.version, record.backfill, record.file = origin.version, origin.backfill, origin.file
    record.due_at, record.local_host = origin.due_at, origin.local_host
    record.job_count, record.forgotten = plan.root.job_count(), not is_whole
    return record


def _date(origin: Origin) -> datetime.date | None:
    try:
        date = datetime.date.fromisoformat(origin.date)
    except ValueError:
        return None
    return date if date.isoformat() == origin.date else None


def _is_ripe(unit: Unit | None) -> bool:
    """For what a kept claim's path leads to. A source's list has come once it has ended."""
    if not unit or unit.lacks_copies:
        return can_make_copies(unit)
    return not unit.step.lists or unit.record.state not in UNDER_WAY


def _has_work_left(run: Run) -> bool:
    return any(job.kind == "job" and job.record.state is State.PENDING for job in run.units)
