"""A partner who delivers files, and takes time over it.

A file's last line is the exit code of the job that reads it, so a job that reads a half-written one says so itself.
"""

import random
import time

HALF_WRITTEN = 101
SETTLE = "0.2s"
_LONGEST_UPLOAD_S = 1.5
_JOBS_A_FILE = 50


class Partner:
    def __init__(self, rig, seed):
        self._rig, self._rng, self._uploads = rig, random.Random(f"{seed} files"), []
        self.inbox = rig.folder / "inbox"
        self.inbox.mkdir()
        self.delivered = []
        """The paths that fit the schedule's pattern, or will once they are whole."""

    @property
    def is_uploading(self):
        return bool(self._uploads)

    def deliver_more(self):
        """Paced by jobs started. Some files are written in place, and some under a hidden name."""
        if len(self.delivered) * _JOBS_A_FILE <= len(self._rig.codes.started):
            path = self.inbox / f"{len(self.delivered)}.csv"
            self.begin(path, path.with_name(self._rng.choice(["", "."]) + path.name))
            self.delivered.append(str(path))

    def begin(self, path, draft=None):
        """The file stays open and unchanged, mostly for longer than `SETTLE`."""
        file = (draft or path).open("wb", buffering=0)
        file.write(f"{HALF_WRITTEN}\n".encode())
        self._uploads.append((time.monotonic() + self._rng.random() * _LONGEST_UPLOAD_S, file, draft or path, path))

    def finish_uploads(self):
        for upload in [upload for upload in self._uploads if upload[0] < time.monotonic()]:
            _, file, draft, path = upload
            with file:
                file.write(f"{self._rng.randrange(100)}\n".encode())
            draft.rename(path)
            self._uploads.remove(upload)

    def close(self):
        for _, file, _, _ in self._uploads:
            file.close()
