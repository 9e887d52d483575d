"""Calls into the C library that Python's `os` lacks, or offers only in some builds.

`os.posix_spawn` also holds the GIL until the child has reached its exec, which stops every other thread.
"""

import ctypes
import os
import signal
from functools import lru_cache
from typing import Any

Descriptors = tuple[tuple[int, int], ...]
"""Descriptors of ours, each with the number that it is to have in the child."""

_libc = ctypes.PyDLL(None, use_errno=True)  # Keeps the GIL, which is cheaper for calls that never wait.
_posix_spawn = ctypes.CDLL(None).posix_spawn
_prctl = _libc.prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]

_SETSIGDEF, _SETSIGMASK, _SETSID = 0x04, 0x08, 0x80
_SET_TIMERSLACK, _SET_CHILD_SUBREAPER = 29, 36
_MFD_CLOEXEC = 1
_SIGNAL_SET_BYTES = 128
_Opaque = ctypes.c_uint64 * 64  # Room for any C library's `posix_spawnattr_t` or `posix_spawn_file_actions_t`.

_attributes = _Opaque()
_libc.posix_spawnattr_init(_attributes)
_libc.posix_spawnattr_setflags(_attributes, _SETSIGDEF | _SETSIGMASK | _SETSID)
# Not `sigfillset`, which leaves out two signals that glibc would then have the child ignore.
_libc.posix_spawnattr_setsigdefault(_attributes, b"\xff" * _SIGNAL_SET_BYTES)
_libc.posix_spawnattr_setsigmask(_attributes, bytes(_SIGNAL_SET_BYTES))


class Strings:
    """A list of C strings. Its first part is converted once, however often its end is replaced."""

    def __init__(self, first: list[bytes]) -> None:
        self._first = first
        self._array: Any = ()

    def ending_with(self, rest: list[bytes]) -> Any:
        """The array, which is good until the next call."""
        start, end = len(self._first), len(self._first) + len(rest) + 1
        if end > len(self._array):
            self._array = (ctypes.c_char_p * end)(*self._first)
        self._array[start:end] = [*rest, None]
        return self._array


class _FileActions:
    def __init__(self, descriptors: Descriptors) -> None:
        self.value, self._destroy = _Opaque(), _libc.posix_spawn_file_actions_destroy
        _libc.posix_spawn_file_actions_init(self.value)
        for ours, theirs in descriptors:
            _check(_libc.posix_spawn_file_actions_adddup2(self.value, ours, theirs))

    def __del__(self) -> None:
        self._destroy(self.value)


_file_actions = lru_cache(64)(_FileActions)  # The same few numbers come round again and again.
_arguments = Strings([])
_pid = (ctypes.c_int * 1)()


def spawn(arguments: list[bytes], environment: Any, descriptors: Descriptors) -> int:
    """Start a program in a session of its own, with no signal blocked or ignored, and return its pid.

    The `environment` is an array from `Strings`. Only one thread at a time may call this.
    """
    actions, argv = _file_actions(descriptors), _arguments.ending_with(arguments)
    _check(_posix_spawn(_pid, arguments[0], actions.value, _attributes, argv, environment))
    return int(_pid[0])


def watch_children() -> int:
    """A descriptor that is readable once a child has ended. Unlike a handler for SIGCHLD, it interrupts nothing.

    Call this before any thread starts, so that all of them block the signal.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, the kernel would discard exit codes.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signals = ctypes.create_string_buffer(_SIGNAL_SET_BYTES)
    _libc.sigaddset(signals, signal.SIGCHLD)
    return _descriptor(_libc.signalfd(-1, signals, os.O_NONBLOCK | os.O_CLOEXEC))


def memory_file() -> int:
    """The descriptor of a new file that has no name, and needs no disk."""
    return _descriptor(_libc.memfd_create(b"jobnet", _MFD_CLOEXEC))


def set_timer_slack(nanoseconds: int) -> None:
    """For the calling thread, and the processes that it starts from now on."""
    _prctl(_SET_TIMERSLACK, nanoseconds, 0, 0, 0)


def become_subreaper() -> None:
    """Make this process the parent of each descendant whose own parent ends."""
    _prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _descriptor(result: int) -> int:
    if result < 0:
        _check(ctypes.get_errno())
    return result


def _check(error: int) -> None:
    if error:
        raise OSError(error, os.strerror(error))
