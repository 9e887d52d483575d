"""The compact form in which an ended run is kept: the fields of its `RunKey.PACKED` hash.

Records are packed as they were stored, byte for byte, in compressed chunks that can be read one by one. The manager
goes on writing to `RunKey.UNITS` and `RunKey.HISTORY`, and what is there is *loose*: a loose record wins over the
packed one, and loose history follows the packed history. Packing moves data from loose to packed in one commit, so
a reader that looks at the loose key first and the packed key second misses nothing.
"""

import zlib

import msgspec

DAMAGE = (ValueError, TypeError, zlib.error, msgspec.DecodeError)
"""What reading a damaged record or chunk raises."""
UNITS_A_CHUNK = 500
UNITS_FIELD, HISTORY_FIELD = "units ", "history "
"""Each is followed by a chunk's number. Chunk N of the units has the indexes from N * UNITS_A_CHUNK."""
HISTORY_CHUNKS_FIELD = "histories"
"""How many chunks of history there are."""
PLAN_FIELD = "plan"
"""The plan's digest in `Key.PLANS`, once it has moved there."""


def pack(chunk: dict[int, bytes] | list[bytes]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(chunk))


def unpack_units(chunk: bytes | None) -> dict[int, bytes]:
    return msgspec.msgpack.decode(zlib.decompress(chunk), type=dict[int, bytes]) if chunk else {}


def unpack_history(chunk: bytes) -> list[bytes]:
    return msgspec.msgpack.decode(zlib.decompress(chunk), type=list[bytes])
