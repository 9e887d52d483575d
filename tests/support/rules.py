"""Rules and times, written as in a file."""

from datetime import UTC, datetime

from jobnet.files.compiler import parse_jobnet


def jobnet(schedule, more="", folder=None):
    """With no schedule, it starts on demand."""
    text = "jobs: {job: {command: 'true'}}\n" + (f"schedule: {{{schedule}}}\n" if schedule else "") + more
    return parse_jobnet(text.encode(), "nightly.yaml", folder=folder)


def ms(text):
    """UTC unless it has an offset."""
    time = datetime.fromisoformat(text)
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)
