"""A real FUSE mount whose server takes each request and never answers, as when a file server has gone.

A process that touches it waits in the kernel, and not even KILL removes it until the mount is closed.
"""

import ctypes
import os
import select
import struct
import threading
from contextlib import contextmanager

import pytest

_libc = ctypes.CDLL(None, use_errno=True)
_INIT, _DETACH = 26, 2

needs_fuse = pytest.mark.skipif(
    os.geteuid() != 0 or not os.access("/dev/fuse", os.W_OK), reason="only root can mount, and it needs /dev/fuse"
)


@contextmanager
def dead_mount(path):
    """Yields the pids of the processes that have asked it something so far."""
    path.mkdir()
    device, (stopped, stop), askers = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK), os.pipe(), set()
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions"
    assert not _libc.mount(b"dead", bytes(path), b"fuse", 0, options.encode()), os.strerror(ctypes.get_errno())

    def serve():
        while stopped not in select.select([device, stopped], [], [])[0]:
            try:
                _, operation, unique, _, _, _, pid = struct.unpack_from("IIQQIII", os.read(device, 2**21))
            except OSError:
                continue
            if operation == _INIT:
                os.write(device, struct.pack("IiQIIIIHHI", 40, 0, unique, 7, 22, 0, 0, 0, 0, 4096))
            else:
                askers.add(pid)

    (server := threading.Thread(target=serve)).start()
    try:
        yield askers
    finally:
        os.close(stop)
        server.join()
        os.close(stopped)
        os.close(device)
        _libc.umount2(bytes(path), _DETACH)
