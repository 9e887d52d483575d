"""Reading what clients and hosts have left for the manager. A host may have written anything."""

import msgspec
from msgspec import Raw, Struct, field

from jobnet.broker.transport.connection import Entry
from jobnet.model.messages import Ended, Event, Request
from jobnet.model.states import Reason
from jobnet.model.watches import Arrived

_LARGEST_ENTRY = 64 * 1024 * 1024
_GARBAGE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_ARRIVED = msgspec.json.Decoder(Arrived)
_EVENTS = msgspec.json.Decoder(list[Event])
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_REQUEST: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)


class _AnyEvent(Struct):
    attempt: str
    kind: str = field(name="is")


def decode_request(entry: Entry) -> Request | None:
    try:
        return _REQUEST.decode(entry[1])
    except _GARBAGE:
        return None


def decode_arrived(entry: Entry) -> Arrived | None:
    """None for any other entry. Those of events are lists."""
    try:
        return _ARRIVED.decode(entry[1]) if entry[1].startswith(b"{") and len(entry[1]) <= _LARGEST_ENTRY else None
    except _GARBAGE:
        return None


def decode_events(entry: Entry) -> tuple[list[Event], bool]:
    """The events that can be read, and whether there was anything else. A bad event costs no other."""
    if len(entry[1]) > _LARGEST_ENTRY:
        return [], True
    try:
        return _EVENTS.decode(entry[1]), False
    except _GARBAGE:
        pass
    try:
        return [event for raw in msgspec.json.decode(entry[1], type=list[Raw]) if (event := _salvage(raw))], True
    except _GARBAGE:
        return [], True


def _salvage(raw: Raw) -> Event | None:
    """An end that cannot be read is still an end: its job is `lost`."""
    try:
        return _EVENT.decode(raw)
    except _GARBAGE as error:
        detail = f"Its host reported an end that this manager cannot read ({str(error)[:200]})."
    try:
        event = msgspec.json.decode(raw, type=_AnyEvent)
    except _GARBAGE:
        return None
    return Ended(event.attempt, "lost", Reason.PROCESS_GONE, detail) if event.kind == "ended" else None
