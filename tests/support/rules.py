"""Rules and times, written as in a file."""

from datetime import UTC, datetime

from jobnet.files.compiler import parse_jobnet


def jobnet(schedule, more="", folder=None):
    text = f"jobs: {{job: {{command: 'true'}}}}\nschedule: {{{schedule}}}\n{more}"
    return parse_jobnet(text.encode(), "nightly.yaml", folder=folder)


def ms(text):
    """UTC unless it has an offset."""
    time = datetime.fromisoformat(text)
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)
