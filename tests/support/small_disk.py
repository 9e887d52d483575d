"""A disk that a test can fill."""

import subprocess
from contextlib import suppress
from pathlib import Path


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which goes when the tests do. `prefix` runs a command in there."""

    def __init__(self, mount_point, megabytes=2):
        mount_point.mkdir()
        hold = f"mount -t tmpfs -o size={megabytes}m tmpfs {mount_point} && echo mounted && exec cat"
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"mounted\n"
        self.path, self.prefix = mount_point, ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt"]
        self._ballast, self._bytes = Path(f"/proc/{self.holder.pid}/root{mount_point}/ballast"), megabytes * 2**20

    def fill(self):
        with suppress(OSError):
            self._ballast.write_bytes(bytes(self._bytes))

    def free(self):
        self._ballast.unlink()

    def remount(self, options):
        subprocess.run([*self.prefix, "mount", "-o", f"remount,{options}", self.path], check=True)
