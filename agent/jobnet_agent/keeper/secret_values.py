"""Reading secrets' files. Only the launcher does, as a file may be on a mount that hangs. No message shows a value."""

from jobnet_agent.keeper.masking import SHORTEST_SECRET

_MOST_BYTES = 100 * 1024
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def read_secret(name: str, path: str) -> bytes:
    """The file's content, less its final line end. Raises ValueError if that cannot be given to a job."""
    subject = f'The secret "{name}", in {path[:500]},'
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
            value = file.read(_MOST_BYTES + len(_BYTE_ORDER_MARK + b"\r\n") + 1).removeprefix(_BYTE_ORDER_MARK)
    except OSError as error:
        raise ValueError(f"{subject} cannot be read by the agent: {error.strerror}.") from None
    if value.endswith(b"\n"):
        value = value[:-1].removesuffix(b"\r")
    if len(value) > _MOST_BYTES:
        raise ValueError(f"{subject} is over the limit of 100 KiB. Let the job read that file itself.")
    if b"\0" in value:
        raise ValueError(f"{subject} holds a NUL character, which no process can be given. Save it as UTF-8 or base64.")
    if len(value.strip()) < SHORTEST_SECRET:
        raise ValueError(f"{subject} is too short to mask. Use one of at least {SHORTEST_SECRET} characters.")
    return value
