"""Every operation can be carried over HTTP, whoever adds it."""

import datetime
import os
from inspect import signature
from operator import attrgetter
from typing import get_type_hints

import msgspec
import pytest

from jobnet import Client, InputError
from jobnet.broker.transport.outage import NoMajority
from jobnet.client.operations.naming import NotStarted
from jobnet.client.operations.rights import RIGHTS
from jobnet.client.remote import wire
from jobnet.errors import BrokerAway, BrokerUnfit, NotFound


@pytest.mark.parametrize("name", RIGHTS)
def test_an_operation_takes_and_gives_only_what_can_be_read_back(name, monkeypatch):
    monkeypatch.setattr("jobnet.client.operations.connection.require_known_format", lambda broker: None)
    method = attrgetter(name)(Client("unix:///nowhere").operations)
    types = get_type_hints(method)

    assert wire.find_operation(name).read_line(b'{"done": true}').done
    for parameter in signature(method).parameters.values():
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        assert "CustomType" not in repr(msgspec.inspect.type_info(types[parameter.name]))


def test_arguments_arrive_as_they_were_given_even_if_not_utf_8():
    operation, file = wire.find_operation("dates.run"), os.fsdecode(b"/in/caf\xe9.csv")
    sent = operation.encode_arguments(["acme", datetime.date(2027, 3, 31)], {"file": file})
    assert operation.decode_arguments(sent) == {"name": "acme", "date": datetime.date(2027, 3, 31), "file": file}


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{}", b"\xff", b"[" * 100_000, b'{"run": 1, "path": ""}', b'{"run": "r", "pth": "job"}']
)
def test_other_arguments_are_refused(body):
    with pytest.raises(InputError, match=r"not arguments of orders\.kill"):
        wire.find_operation("orders.kill").decode_arguments(body)


@pytest.mark.parametrize("name", ["dates.change_ahead", "token_store.all", "orders._send", "close", "os.system"])
def test_only_the_rows_of_the_table_of_rights_are_operations(name):
    with pytest.raises(NotFound):
        wire.find_operation(name)


@pytest.mark.parametrize(("raised", "carried"), [(NoMajority, BrokerAway), (NotStarted, NotFound)])
def test_an_error_is_carried_as_its_nearest_common_class(raised, carried):
    assert type(wire.error_named(wire.error_name(raised("words")), "words")) is carried


def test_releases_must_agree_in_their_first_two_numbers(monkeypatch):
    monkeypatch.setattr(wire, "this_release", lambda: "1.2.3")
    wire.require_same_release("1.2.0")
    with pytest.raises(BrokerUnfit, match=r"server runs jobnet 1\.2\.3, and this client is 1\.20\.3\. Use .* 1\.2,"):
        wire.require_same_release("1.20.3")
