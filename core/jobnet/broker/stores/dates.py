"""The record of dates. `lua/shared/dates.lua` writes it, in the same step as each run and each change of its state."""

import datetime
from collections.abc import Iterable, Sequence

import msgspec

from jobnet.broker.keys import Key, NameKey, month_key
from jobnet.broker.transport.connection import Broker, Command
from jobnet.model.dates import DateRecord
from jobnet.model.messages import Order

Date = datetime.date | str
"""A string is in ISO form."""
_RECORD = msgspec.json.Decoder(DateRecord)
_ORDERS = msgspec.json.Decoder(list[Order])
_READ_AT_ONCE = 1000


class DateStore:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def get(self, name: str, date: Date) -> DateRecord:
        return self.read([(name, date)])[0]

    def of_name(self, name: str, dates: Iterable[datetime.date]) -> dict[datetime.date, DateRecord]:
        wanted = list(dates)
        return dict(zip(wanted, self.read([(name, date) for date in wanted]), strict=True))

    def on_date(self, date: Date, names: Sequence[str]) -> dict[str, DateRecord]:
        return dict(zip(names, self.read([(name, date) for name in names]), strict=True))

    def read(self, wanted: Sequence[tuple[str, Date]]) -> list[DateRecord]:
        """A record for each name and date, in their order."""
        records = []
        for at in range(0, len(wanted), _READ_AT_ONCE):
            commands = [command for name, date in wanted[at : at + _READ_AT_ONCE] for command in _reads(name, date)]
            replies = iter(self._broker.call_each(commands))
            for orders, stored in zip(replies, replies, strict=True):
                records.append(record := _RECORD.decode(stored) if stored else DateRecord())
                record.orders_ahead = _ORDERS.decode(orders) if orders else []
        return records

    def orders_ahead(self, names: Sequence[str]) -> dict[str, dict[str, list[Order]]]:
        """All that wait for a run, by name and date. A name with none is left out."""
        found = self._broker.call_each([("HGETALL", NameKey.ORDERS_AHEAD.of(name)) for name in names])
        return {
            name: {date.decode(): _ORDERS.decode(own) for date, own in sorted(zip(flat[::2], flat[1::2], strict=True))}
            for name, flat in zip(names, found, strict=True)
            if flat
        }

    def earliest(self, name: str) -> datetime.date | None:
        """The earliest business date for which this name has had a run."""
        found = self._broker.call("GET", NameKey.EARLIEST_DATE.of(name))
        return datetime.date.fromisoformat(found.decode()) if found else None

    def upgraded_at(self) -> int:
        """When the record began, in a broker that an older release had used. Otherwise 0."""
        return int(self._broker.call("GET", Key.DATES_SINCE) or 0)

    def skip_count(self) -> int:
        """Grows whenever a date becomes `skipped`, the one change that can end a wait while no run changes."""
        return int(self._broker.call("GET", Key.DATES_SKIPPED) or 0)

    def change_ahead(self, name: str, date: Date, old: DateRecord, new: DateRecord) -> bool:
        """Store `new`'s orders and `skipped`. Safe to repeat. False if the date is no longer as `old`."""
        change = encode_orders(new.orders_ahead), int(new.skipped), old.run or ""
        return bool(self._broker.run("change_ahead", name, str(date), *expectation(old), *change))


def encode_orders(orders: Sequence[Order]) -> bytes:
    return msgspec.json.encode(orders) if orders else b""


def expectation(record: DateRecord) -> tuple[str, str]:
    """What `date_is_as_read` in Lua compares: the tick, and the ids of the orders."""
    return record.tick or "", " ".join(order.id for order in record.orders_ahead)


def _reads(name: str, date: Date) -> list[Command]:
    """The orders come first. If a run takes them in between, the record then shows that run."""
    text = str(date)
    return [("HGET", NameKey.ORDERS_AHEAD.of(name), text), ("HGET", month_key(name, text), text[8:])]
