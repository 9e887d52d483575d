"""Hiding secrets in a stream of output. The launcher imports this for each job that has any, so it imports nothing."""

MASK = b"***"
SHORTEST_SECRET = 6
"""In bytes. A shorter one would turn up in ordinary output, where its masks would give it away."""
_SHORTEST_REMNANT = 4
"""Output that stops this many bytes into a secret is taken for one. Fewer are likely chance, and tell little."""
_OCTAL = {byte: f"\\{byte:03o}" for byte in range(128, 256)}
_IN_DOLLAR_QUOTES = _OCTAL | str.maketrans({"'": r"\'", "\\": r"\\", "\t": r"\t"})
_IN_DOUBLE_QUOTES = str.maketrans({special: f"\\{special}" for special in '\\"$`'})
_ECHO_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


def telltales(values: list[bytes]) -> set[bytes]:
    """What gives these secrets away: each as a whole, and each of its lines, as programs often join or indent those."""
    pieces = {piece.strip() for value in values for piece in (value, *value.splitlines())}
    pieces |= {form for piece in pieces if b"\n" not in piece for form in _as_printed(piece)}
    return {piece for piece in pieces if len(piece) >= SHORTEST_SECRET}


def _as_printed(line: bytes) -> list[bytes]:
    """The line as `set -x`, `set`, `export -p` and `echo` show it in bash and dash, and as Python's errors quote it.

    Most lines are the same in all of these, and so cost no further search.
    """
    text = line.decode("latin-1")
    echoed = text.split("\\\\")
    for letter, meaning in _ECHO_ESCAPES.items():
        echoed = [part.replace(f"\\{letter}", meaning) for part in echoed]
    forms = [text.replace("'", quote).strip("'") for quote in ("'\\''", "'\"'\"'")]
    forms += [text.translate(_IN_DOLLAR_QUOTES), text.translate(_IN_DOUBLE_QUOTES), "\\".join(echoed)]
    in_python = repr(line.decode(errors="surrogateescape"))[1:-1]
    return [in_python.encode(), *(form.encode("latin-1") for form in forms)]


class Masker:
    """Puts one mask in place of each stretch of secrets that touch or overlap, however the stream is cut up."""

    def __init__(self, values: list[bytes]) -> None:
        self._telltales = telltales(values)
        self._tail = b""
        """The end of the stream so far, if that may be the beginning of a secret."""
        self._done = 0
        """How much of the tail has been shown or masked already."""
        self._ends_in_mask = False

    @property
    def holds_back(self) -> bool:
        return self._done < len(self._tail)

    def feed(self, data: bytes) -> bytes:
        """What can be shown now that this has come."""
        text = self._tail + data
        sure = min((_unfinished_from(text, telltale) for telltale in self._telltales), default=len(text))
        spans = sorted(span for telltale in self._telltales for span in _spans(text, telltale) if span[0] <= sure)
        view = memoryview(text)  # So that joining the parts is the only copy.
        shown = [part for start, end in spans for part in (self._show(view, start), self._mask(end))]
        shown.append(self._show(view, sure))
        self._tail, self._done = text[sure:], self._done - sure
        return b"".join(shown)

    def flush(self) -> bytes:
        """Let go of what is held back, as the stream has ended or is quiet. The rest of a secret is still masked."""
        end = len(self._tail)
        return self._mask(end) if end >= _SHORTEST_REMNANT else bytes(self._show(memoryview(self._tail), end))

    def _show(self, text: memoryview, end: int) -> memoryview:
        if end <= self._done:
            return text[:0]
        start, self._done, self._ends_in_mask = self._done, end, False
        return text[start:end]

    def _mask(self, end: int) -> bytes:
        if end <= self._done:
            return b""
        mask = b"" if self._ends_in_mask else MASK
        self._done, self._ends_in_mask = end, True
        return mask


def _spans(text: bytes, telltale: bytes) -> list[tuple[int, int]]:
    """Enough of its occurrences to cover them all. A long run of `aaaaaa` takes a step for each length, not byte."""
    spans, length, at = [], len(telltale), text.find(telltale)
    while at >= 0:
        spans.append((at, at + length))
        overlapping = text.rfind(telltale, at + 1, at + 2 * length)
        at = overlapping if overlapping >= 0 else text.find(telltale, at + length)
    return spans


def _unfinished_from(text: bytes, telltale: bytes) -> int:
    """Where the longest end of the text starts that more output could make into the telltale."""
    at = max(0, len(text) - len(telltale) + 1)
    while (at := text.find(telltale[0], at)) >= 0:
        if telltale.startswith(memoryview(text)[at:]):
            return at
        at += 1
    return len(text)
