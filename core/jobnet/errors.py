"""Errors that a user can act on. Each has the exit status that a command ends with."""

from collections.abc import Iterator
from contextlib import contextmanager


class JobnetError(Exception):
    """The message names the cause and, where there is one, the fix."""

    exit_status = 1


class InputError(JobnetError):
    """A bad file, argument or request. Nothing was changed."""

    exit_status = 2


class NotFound(InputError):
    """No such run, unit, host or schedule."""


class Outdated(InputError):
    """What the caller acts on has changed since they saw it."""


class Forbidden(JobnetError):
    """The caller's token or role does not allow this. Nothing was changed."""

    exit_status = 5


class BrokerError(JobnetError):
    exit_status = 3


class BrokerAway(BrokerError):
    """The broker cannot serve now, and may later. A write may or may not have happened."""

    absent = "broker"
    """What is away, for the message when it is back."""


class BrokerFull(BrokerAway):
    """The broker is out of memory. The write did not happen."""


class NoManager(BrokerError):
    """The request needs a manager, and none is up. Nothing was changed."""


class BrokerUnfit(BrokerError):
    """The broker answers, but is unsafe or unusable until someone changes it."""


@contextmanager
def as_input_error(prefix: str = "") -> Iterator[None]:
    """Parsers raise ValueError with the cause alone. The prefix says where the bad value stood."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{prefix}{error}") from None
