"""Looking at files with the rights of a confined project's account, so that it sees none that its jobs could not.

Watches of different accounts are threads of one process, and Linux keeps these rights for each thread. But the C
library's `setgroups` changes them for all threads at once, so this makes that one call by its number. Looking up an
account can hang, so this too is never done in the agent's own process.
"""

import ctypes
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from jobnet_agent.keeper.launcher import other_account

_libc = ctypes.CDLL(None)
_SETGROUPS_NUMBERS = {"x86_64": 116, "aarch64": 159, "riscv64": 159, "ppc64le": 81, "s390x": 206}
_SETGROUPS = _SETGROUPS_NUMBERS.get(os.uname().machine) if sys.maxsize > 2**32 else None
"""A 32-bit program has other numbers, also on one of these machines."""
_NO_CHANGE = -1
_KEPT_S = 60


class _Rights(NamedTuple):
    user: int
    group: int
    groups: Sequence[int]


@contextmanager
def file_rights_of(user: str, accounts: tuple[str, ...] | None) -> Iterator[None]:
    """`accounts` is as in `Attempt`. Raises ValueError, or its kind NotAllowed, where a job would fail to start."""
    if accounts is None or not (rights := _look_up(user, accounts, time.monotonic() // _KEPT_S)):
        yield
        return
    own = _Rights(os.geteuid(), os.getegid(), os.getgroups())
    try:
        if not _take(rights):
            raise ValueError(f'The agent cannot take the rights of "{user}" to look at files.')
        yield
    finally:
        _take(own)


@lru_cache(256)
def _look_up(user: str, accounts: tuple[str, ...], _period: float) -> _Rights | None:
    account = other_account(user, accounts)
    return account and _Rights(account.pw_uid, account.pw_gid, os.getgrouplist(account.pw_name, account.pw_gid))


def _take(rights: _Rights) -> bool:
    """`setfsuid` and `setfsgid` report no error, and only return the present id."""
    groups = (ctypes.c_uint32 * len(rights.groups))(*rights.groups)
    if not _SETGROUPS or _libc.syscall(ctypes.c_long(_SETGROUPS), ctypes.c_long(len(groups)), groups):
        return False
    _libc.setfsgid(rights.group)
    _libc.setfsuid(rights.user)
    return (_libc.setfsuid(_NO_CHANGE) % 2**32, _libc.setfsgid(_NO_CHANGE) % 2**32) == (rights.user, rights.group)
