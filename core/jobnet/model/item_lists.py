"""A *list* is every value that a job wrote for one output. A `for_each` makes a copy for each of its items.

An item is any text without NUL. Bytes that are not UTF-8, as in some file names, are held as `os.fsdecode` holds
them. A list is compressed on its host and stays so in the journal and the broker. It travels in *pieces*, so that no
call to the broker is long.
"""

import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import quote, unquote

from msgspec.structs import replace

from jobnet.model.messages import PIECE_BYTES, Ended, ListPiece
from jobnet.model.variables import MAX_VALUE_BYTES, output_value, process_text, with_raw_bytes
from jobnet.text import UNPRINTABLE, quoted

MAX_ITEMS = 100_000
MAX_LIST_BYTES = 16 * 1024 * 1024
_PAST_THE_LIMITS = MAX_LIST_BYTES + MAX_ITEMS + 1
"""The size from which a list, with the NUL after each item, is sure to break a limit."""
_NOT_IN_A_PATH = re.compile(rf"[%\[\]]|{UNPRINTABLE.pattern}")


def item_in_path(item: str) -> str:
    """An item as it stands between the brackets of a path. A path that has been printed can be typed again."""
    return _NOT_IN_A_PATH.sub(lambda found: quote(found[0], errors="surrogateescape"), item)


def item_from_path(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def put_outputs(
    event: Ended, values: Mapping[str, Sequence[str]], lists: Collection[str], are_paths: bool = False
) -> None:
    """Give an end each output's last value, and all the values of those in `lists`, which is its attempt's.

    Raises ValueError for a last value that no variable can hold. In a list it is left to be judged as an item.
    Only items and paths may have bytes that are not UTF-8.
    """
    outputs = {}
    for name, last in ((name, written[-1]) for name, written in values.items() if written):
        try:
            outputs[name] = output_value(with_raw_bytes(last)) if are_paths or name in lists else process_text(last)
        except ValueError as error:
            if name not in lists:
                raise ValueError(f"Its output {name} {error}") from None
    event.outputs, event.lists = outputs, {name: pack_items(values[name]) for name in lists if values.get(name)}


def pack_items(items: Sequence[str]) -> bytes:
    """A list that is too large is cut just past the limit, which is enough for `unpack_items` to refuse it."""
    kept = items[: MAX_ITEMS + 1]
    if any("\0" in item for item in kept):
        raise ValueError("One of its items holds a NUL character, which no process can be given. Remove it.")
    return zlib.compress("\0".join([*kept, ""]).encode(errors="surrogateescape")[:_PAST_THE_LIMITS], 1)


def unpack_items(packed: bytes) -> list[str]:
    """The items of a list from any host. Raises ValueError with the end of a sentence that starts with the list."""
    try:
        data = (inflater := zlib.decompressobj()).decompress(packed, _PAST_THE_LIMITS)
    except zlib.error:
        raise ValueError("came damaged from its host") from None
    if (count := data.count(0)) > MAX_ITEMS:
        raise ValueError(f"has more items than the limit of {MAX_ITEMS:,}")
    if len(data) - count > MAX_LIST_BYTES:
        raise ValueError("is larger than the limit of 16 MiB")
    if not inflater.eof or not data.endswith(b"\0"):
        raise ValueError("came damaged from its host")
    if max(map(len, data.split(b"\0"))) > MAX_VALUE_BYTES:
        raise ValueError("has an item that is larger than a variable's limit of 100 KiB")
    items, seen = data.decode(errors="surrogateescape").split("\0")[:-1], set()
    for item in items:
        if item in seen:
            raise ValueError(f"has {quoted(item_in_path(item))} twice")
        seen.add(item)
    return items


def split(event: Ended) -> tuple[list[ListPiece], Ended]:
    """What a host reports for an end: the pieces of its lists, and then an end that only names the lists."""
    pieces = [
        ListPiece(event.attempt, name, number, packed[start : start + PIECE_BYTES])
        for name, packed in event.lists.items()
        for number, start in enumerate(range(0, len(packed), PIECE_BYTES))
    ]
    return pieces, replace(event, lists=dict.fromkeys(event.lists, b""))
