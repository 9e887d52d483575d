"""Why an attempt ended as it did, in words."""

import signal

from jobnet.model.admission import refusing_limit
from jobnet.model.awaiting import Verdict
from jobnet.model.awaiting_words import timed_out
from jobnet.model.messages import Ended
from jobnet.model.placement import Placement
from jobnet.model.states import Reason, State
from jobnet.model.times import format_duration
from jobnet.model.variables import NOT_A_PATTERN, looks_like_pattern
from jobnet.text import printable, quoted
from jobnet_manager.engine.state import Unit

_SHELL_CODES = {126: "the command cannot be run", 127: "the command was not found"}
_SHELL_CODES |= {128 + number: f"as after {number.name}" for number in signal.Signals}
_FIXES_OF_HOSTS = {"drained": "Undrain it", "in trouble": "Mend it"}
_UNTIL_A_RERUN = " Nothing follows from it until a rerun."


def late_result(message: str | None, counts_after_a_rerun: bool) -> str:
    return f"{message or 'Succeeded.'} This result came late.{_UNTIL_A_RERUN if counts_after_a_rerun else ''}"


def accepted(late_message: str | None) -> str:
    return (late_message or "").removesuffix(_UNTIL_A_RERUN)


def ending(job: Unit, host: str, state: State, event: Ended) -> str | None:
    class_name = job.record.class_name or ""
    match event.reason:
        case None:
            pass  # The usual case, which need not be compared with each reason.
        case _ if host == job.record.host_group and event.detail:
            return event.detail  # No member had it, so these are the engine's own words.
        case Reason.CLASS_WAITING_FULL | Reason.HOST_WAITING_FULL if load := event.load:
            full = refusing_limit(Placement(host, class_name), event.reason)
            counts = f"{load.running} of {load.max_running} running and {load.waiting} of {load.max_waiting} waiting"
            if fix := _FIXES_OF_HOSTS.get(event.detail):
                return f"{host} was {event.detail}, and {full} had {counts}. {fix}, or raise its max_waiting."
            return f"{full} has {counts}. Raise its max_waiting, or send fewer jobs at once."
        case Reason.UNKNOWN_CLASS:
            return f"{host} defines no class {quoted(class_name)}. Add it to that agent's `classes`."
        case Reason.HOST_UNREACHABLE if state is State.LOST:
            return (
                f"{host} {printable(event.detail)}. The job may have run, or still be running: "
                "look on the host, then mark it or rerun it with --force."
            )
        case Reason.HOST_UNREACHABLE:
            return f"{host} {printable(event.detail)}. Start jobnet-agent there, then rerun."
        case Reason.PROCESS_GONE:
            return f"{printable(event.detail)} Check what it did, then mark it or rerun it with --force."
        case Reason.TIMEOUT if not job.step.command:
            return _wait_timed_out(job)
        case Reason.TIMEOUT:
            return f"Killed at its timeout of {format_duration(job.step.timeout_ms or 0)}."
        case Reason.REQUESTED:
            return "Killed on request." if event.pid else "Killed on request, before any command started."
    if state is State.SUCCEEDED:
        return None
    if event.exit_code is None or event.detail:
        return printable(event.detail) or "Its host gave no reason."
    meaning = f" ({_SHELL_CODES[event.exit_code]})" if event.exit_code in _SHELL_CODES else ""
    return f"Exited with code {event.exit_code}{meaning}{', which is a warning' if state is State.WARNING else ''}."


def _wait_timed_out(job: Unit) -> str:
    awaited, within = job.record.awaited or "", f"within the timeout of {format_duration(job.step.timeout_ms or 0)}."
    if job.step.wait_jobnet:
        engine = job.run.engine
        return timed_out(job.wait, engine.waits.verdict(job.wait) or Verdict(), engine.now, within)
    if job.step.wait_glob:
        return f"No {'new ' * job.step.wait_new}file fitted {awaited}, or one was still being written, {within}"
    verb = "did not arrive or change" if job.step.wait_new else "did not arrive"
    return f"{awaited} {verb} {within}" + (f" {NOT_A_PATTERN}" if looks_like_pattern(awaited) else "")
