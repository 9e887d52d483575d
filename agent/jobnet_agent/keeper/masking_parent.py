"""The parent of a job that has secrets: it masks the job's output on its way to the keeper, and ends as the job did.

Masking here, and not in the keeper, means that nothing after this process ever sees a secret: not the tail, the output
files, the copier, or a keeper that takes the job over. Its cost in time falls on this job alone.
"""

import ctypes
import fcntl
import os
import select

from jobnet_agent.keeper.masking import Masker

import _signal  # type: ignore[import-not-found]  # isort: skip  # As in `launcher`.

_QUIET_S = 2
"""How long the beginning of what may be a secret is held back when nothing follows it."""
_READ_BYTES = 64 * 1024
_WIDE_READ_BYTES, _WIDE_PIPE_BYTES = 256 * 1024, 1024 * 1024
_FLOOD_BYTES = 4 * 1024 * 1024
"""Past this a job gets wide pipes, which wake their readers less often. An account may have only a few of those."""
_SET_PARENT_DEATH_SIGNAL = 1


def fork_job(values: list[bytes], to_close: int) -> None:
    """Returns only in a new process, which is to become the job. The parent closes the descriptor `to_close`."""
    ours, theirs = os.pipe()
    # A signal for the whole job must leave the parent to pass on the job's last words and its exit code.
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _signal.valid_signals() - {_signal.SIGCHLD})
    if not (job := os.fork()):
        os.setpgid(0, 0)  # As any job's shell leads its group, which `kill -- -$$` relies on.
        os.dup2(theirs, 1)
        os.dup2(theirs, 2)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
        return
    os.close(theirs)
    os.close(to_close)
    output = _Output(ours, Masker(values))
    code = os.waitstatus_to_exitcode(_copy_until_it_ends(job, output))
    try:
        output.empty()
        if output.is_open and not os.fork():  # The job has left processes in the background.
            while output.is_open:
                output.wait()
    finally:  # The job's code stands, also on a host that has no room for another process.
        os._exit(code if code >= 0 else 128 - code)


def die_with(parent: int) -> None:
    """The keeper takes the parent's end for the job's, and may start a retry, so the job's shell must not run on.

    A change of account undoes this, and so must come first.
    """
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(_signal.SIGKILL))
    if os.getppid() != parent:
        _signal.raise_signal(_signal.SIGKILL)


class _Output:
    def __init__(self, pipe: int, masker: Masker) -> None:
        self._pipe, self._masker, self.is_open = pipe, masker, True
        self._copied, self._read_bytes = 0, _READ_BYTES
        os.set_blocking(pipe, False)

    def wait(self, *others: int) -> list[int]:
        """Copy some output, unless one of the other descriptors is readable first. Returns those that are."""
        sources = [self._pipe, *others] if self.is_open else others
        ready, _, _ = select.select(sources, [], [], _QUIET_S if self._masker.holds_back else None)
        if not ready:
            _write(self._masker.flush())
        elif self._pipe in ready:
            self._copy()
        return [other for other in others if other in ready]

    def empty(self) -> None:
        """Copy no more than the pipe can hold, as what comes after that is a background process's."""
        for _ in range(fcntl.fcntl(self._pipe, fcntl.F_GETPIPE_SZ) // self._read_bytes + 2):
            if not self.is_open or not self._copy():
                break
        _write(self._masker.flush())

    def _copy(self) -> bool:
        """False if there was nothing to read."""
        try:
            data = os.read(self._pipe, self._read_bytes)
        except BlockingIOError:
            return False
        self.is_open = bool(data)
        if self._copied < _FLOOD_BYTES <= self._copied + len(data):
            self._read_bytes = _WIDE_READ_BYTES
            _prepare_for_flood(self._pipe, 1)
        self._copied += len(data)
        _write(self._masker.feed(data) if data else self._masker.flush())
        return self.is_open


def _copy_until_it_ends(job: int, output: _Output) -> int:
    """Returns the job's wait status."""
    woken, wake = os.pipe2(os.O_NONBLOCK)
    _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    while not (ended := os.waitpid(job, os.WNOHANG))[0]:
        while not output.wait(woken):
            pass
        os.read(woken, _READ_BYTES)
    return ended[1]


def _prepare_for_flood(*pipes: int) -> None:
    # Once glibc has freed a block this large, it keeps smaller ones for reuse, and each read needs no fresh pages.
    bytes(8 * _WIDE_READ_BYTES)
    try:
        if os.sched_getscheduler(0) == os.SCHED_OTHER:  # Let the job fill its pipe, and not yield at every write.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        for pipe in pipes:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)
    except OSError:  # The account has used up its share of pipes. That only costs time.
        pass


def _write(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]
