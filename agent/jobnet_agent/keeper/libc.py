"""Calls into the C library that Python's `os` lacks, or offers only in some builds.

`os.posix_spawn` also holds the GIL until the child has reached its exec, which stops every other thread.
"""

import ctypes
import os
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

_libc = ctypes.PyDLL(None)  # Keeps the GIL, which is cheaper for calls that never wait.
_posix_spawn = ctypes.CDLL(None).posix_spawn
_prctl = _libc.prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]

_SETSIGDEF, _SETSIGMASK, _SETSID = 0x04, 0x08, 0x80
_SET_TIMERSLACK, _SET_CHILD_SUBREAPER = 29, 36
_SIGNAL_SET_BYTES = 128
_Opaque = ctypes.c_uint64 * 64  # Room for any C library's `posix_spawnattr_t` or `posix_spawn_file_actions_t`.

_attributes = _Opaque()
_libc.posix_spawnattr_init(_attributes)
_libc.posix_spawnattr_setflags(_attributes, _SETSIGDEF | _SETSIGMASK | _SETSID)
# Not `sigfillset`, which leaves out two signals that glibc would then have the child ignore.
_libc.posix_spawnattr_setsigdefault(_attributes, b"\xff" * _SIGNAL_SET_BYTES)
_libc.posix_spawnattr_setsigmask(_attributes, bytes(_SIGNAL_SET_BYTES))


def spawn(arguments: list[bytes], environment: Collection[bytes], descriptors: Mapping[int, int]) -> int:
    """Start a program in a session of its own, with no signal blocked or ignored, and return its pid.

    `descriptors` says which of ours becomes each of the child's.
    """
    pid, actions = ctypes.c_int(), _Opaque()
    _libc.posix_spawn_file_actions_init(actions)
    try:
        for theirs, ours in descriptors.items():
            _check(_libc.posix_spawn_file_actions_adddup2(actions, ours, theirs))
        argv, envp = _strings(arguments), _strings(environment)
        _check(_posix_spawn(ctypes.byref(pid), arguments[0], actions, _attributes, argv, envp))
    finally:
        _libc.posix_spawn_file_actions_destroy(actions)
    return pid.value


def set_timer_slack(nanoseconds: int) -> None:
    """For the calling thread, and the processes that it starts from now on."""
    _prctl(_SET_TIMERSLACK, nanoseconds, 0, 0, 0)


def become_subreaper() -> None:
    """Make this process the parent of each descendant whose own parent ends."""
    _prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _check(error: int) -> None:
    if error:
        raise OSError(error, os.strerror(error))


def _strings(strings: Collection[bytes]) -> Any:
    array = _array_type(len(strings) + 1)()  # The last stays NULL.
    array[:-1] = list(strings)
    return array


@cache
def _array_type(length: int) -> Any:
    return ctypes.c_char_p * length
