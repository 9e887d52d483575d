"""Calling a function in a short-lived child. Checking options and files loads 10 MB, which the agent would keep."""

import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NoReturn, TypeVar

from jobnet.errors import InputError, JobnetError

T = TypeVar("T")


class ChildCall(Generic[T]):
    def __init__(self, function: Callable[[], T], most_s: int = 0) -> None:
        """With `most_s` the child ends after that long at the latest, and holds none of this process's locks."""
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, the kernel would discard the status.
        self.descriptor, theirs = os.pipe()
        """Readable once `result` has no more to wait for than the child's last write."""
        try:
            self._pid = os.fork()
            if not self._pid:
                _answer(function, theirs, most_s)
        except OSError as error:
            os.close(self.descriptor)
            raise JobnetError(f"Cannot start the process that reads the configuration: {error.strerror}.") from None
        finally:
            os.close(theirs)

    def result(self) -> T:
        """What the function returned. If it met bad input or asked to exit, that is raised here."""
        with os.fdopen(self.descriptor, "rb") as pipe:
            answer = pipe.read()
        if status := os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1]):
            how = "took too long" if status == -signal.SIGALRM else f"ended with status {status}"
            raise JobnetError(f"The process that reads the configuration {how}.")
        found: T | BaseException = pickle.loads(answer)
        if isinstance(found, BaseException):
            raise found
        return found


def _answer(function: Callable[[], object], pipe: int, most_s: int) -> NoReturn:
    """Never unwinds into the parent's code, which would close the parent's journal and connections."""
    try:
        if most_s:
            _detach(pipe)
            signal.alarm(most_s)
        try:
            found = function()
        except InputError as error:
            found = InputError(str(error))
        except (SystemExit, KeyboardInterrupt) as error:
            found = error
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
        with os.fdopen(pipe, "wb") as file:
            pickle.dump(found, file)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _detach(pipe: int) -> None:
    gc.freeze()  # An object of the parent's must not close a descriptor whose number has been used again.
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    os.closerange(3, pipe)
    os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
