"""Root jobnets' names, which are also their files' names."""

import hashlib
import re
from collections import Counter

_MOST_BYTES = 200


class Names:
    """Schedules and `overlap` go by name, so no two jobnets may share one."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def new(self, wanted: str) -> str:
        """A name with no "/" and no leading "." or "-", unlike all earlier ones even where case is ignored."""
        name = re.sub(r"^[.-]|[^\w.@+-]|^$", "_", wanted)
        if len(raw := name.encode()) > _MOST_BYTES:
            name = f"{hashlib.blake2s(raw, digest_size=4).hexdigest()}.{raw[-_MOST_BYTES:].decode(errors='ignore')}"
        self._uses[key := name.casefold()] += 1
        return name if self._uses[key] == 1 else f"{name}~{self._uses[key]}"
