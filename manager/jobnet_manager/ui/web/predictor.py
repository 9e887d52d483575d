"""Predicting a large night in a process of its own. In the server's it would slow every page, and keep its memory."""

import datetime
import gc
import os
import signal
import subprocess
import sys

import msgspec

from jobnet.client import Client
from jobnet.errors import JobnetError
from jobnet.model.access import Caller
from jobnet_manager.tools.planning import DatePlan, plan_date

_Question = tuple[str, Caller, datetime.date]


def plan_date_apart(client: Client, date: datetime.date) -> DatePlan:
    """`plan_date`, as the client's caller. The broker's URL goes through a pipe, as it may hold a password."""
    question: _Question = client.operations.broker_url, client.operations.caller, date
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=msgspec.json.encode(question), stdout=subprocess.PIPE)
    if done.returncode:
        raise JobnetError(f"The process that makes it ended with status {done.returncode}. See the server's log.")
    answer: DatePlan | str = msgspec.json.decode(done.stdout, type=DatePlan | str)
    if isinstance(answer, str):
        raise JobnetError(answer)
    return answer


def _answer(url: str, caller: Caller, date: datetime.date) -> DatePlan | str:
    try:
        return plan_date(Client(url).acting_as(caller), date)
    except JobnetError as error:
        return str(error)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGPIPE):  # It ends quietly with its server.
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # A large night is millions of objects that stay until the end.
    os.nice(10)
    sys.stdout.buffer.write(msgspec.json.encode(_answer(*msgspec.json.decode(sys.stdin.buffer.read(), type=_Question))))
    gc.freeze()
