"""Calls into the C library that Python's `os` lacks, or offers only in some builds."""

import ctypes
import os
import signal
from functools import lru_cache

Moves = tuple[tuple[int, int], ...]
"""Descriptors of ours, each with the number that it is to have in the child."""

_libc = ctypes.PyDLL(None, use_errno=True)  # Keeps the GIL, which is cheaper.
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


class _FileActions:
    def __init__(self, moves: Moves) -> None:
        self.value, self._destroy = _Opaque(), _libc.posix_spawn_file_actions_destroy
        _libc.posix_spawn_file_actions_init(self.value)
        for ours, theirs in moves:
            _check(_libc.posix_spawn_file_actions_adddup2(self.value, ours, theirs))

    def __del__(self) -> None:
        self._destroy(self.value)


_file_actions = lru_cache(64)(_FileActions)  # The same few numbers come round again and again.


def spawn(arguments: list[bytes], environment: list[bytes], moves: Moves) -> int:
    """Start a program in a session of its own, with no signal blocked or ignored, and return its pid."""
    pid, actions = (ctypes.c_int * 1)(), _file_actions(moves)
    argv, envp = ((ctypes.c_char_p * (len(strings) + 1))(*strings) for strings in (arguments, environment))
    _check(_libc.posix_spawn(pid, arguments[0], actions.value, _attributes, argv, envp))
    return int(pid[0])


def watch_children() -> int:
    """A descriptor that is readable once a child has ended. Unlike a handler for SIGCHLD, it interrupts nothing."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, the kernel would discard exit codes.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signals = ctypes.create_string_buffer(_SIGNAL_SET_BYTES)
    _libc.sigaddset(signals, signal.SIGCHLD)
    return _descriptor(_libc.signalfd(-1, signals, os.O_NONBLOCK | os.O_CLOEXEC))


def memory_file() -> int:
    """The descriptor of a new file that has no name, and needs no disk."""
    return _descriptor(_libc.memfd_create(b"jobnet", _MFD_CLOEXEC))


def set_timer_slack(nanoseconds: int) -> None:
    """For this process, and the processes that it starts from now on."""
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
