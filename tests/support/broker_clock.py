"""Setting the clock of a real redis-server. libfaketime cannot, as it clashes with Redis's allocator."""

import struct
import subprocess
from pathlib import Path


class BrokerClock:
    """Restarts the cluster's broker, so make it before any service starts."""

    def __init__(self, cluster):
        library, self._file = cluster.folder / "shifted_clock.so", cluster.folder / "shift"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("shifted_clock.c")], check=True
        )
        self._file.write_bytes(bytes(8))
        cluster.redis.stop()
        cluster.redis.env |= {"LD_PRELOAD": str(library), "SHIFT_FILE": str(self._file)}
        cluster.redis.start()

    def shift(self, seconds):
        """From the true time."""
        with self._file.open("r+b", buffering=0) as file:
            file.write(struct.pack("q", seconds))
