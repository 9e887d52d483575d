"""The agent's log line for each start and each end."""

from collections.abc import Sequence

from jobnet.log import log
from jobnet.model.messages import Attempt, Ended, Event


def log_attempts(events: Sequence[Event], started: Sequence[Attempt]) -> None:
    """Log the ends among the events, then the starts. One write has them all, as a write each would slow short jobs."""
    if lines := [_end_line(event) for event in events if isinstance(event, Ended)] + [*map(_start_line, started)]:
        log.info(lines)


def _start_line(attempt: Attempt) -> str:
    return f"{attempt.id} {f'waits for {attempt.awaited}' if attempt.awaited else 'starts'}"


def _end_line(event: Ended) -> str:
    if event.state:
        return f"{event.attempt} {event.state} ({event.reason}) {event.detail}"
    return f"{event.attempt} {'ended' if event.exit_code is None else f'exited with code {event.exit_code}'}"
