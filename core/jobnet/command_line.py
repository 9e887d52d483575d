"""What the commands share: their common options, their log format, and how they end on an error."""

import io
import logging
import os
import re
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from jobnet.errors import InputError, JobnetError, as_input_error
from jobnet.model.placement import host_name
from jobnet.text import printable

BrokerOption = Annotated[
    str | None,
    typer.Option(
        "--broker",
        metavar="URL",
        help="The Redis server. Default: $JOBNET_BROKER, the URL in $JOBNET_BROKER_FILE, or that of `jobnet up`. "
        "Unless it is a service, a command prefers $JOBNET_SERVER or `jobnet login` to the last.",
    ),
]


def new_app(help: str | None = None, completion: bool = True) -> typer.Typer:
    """Without typer's own tracebacks, which would show variables, and so passwords."""
    return typer.Typer(
        help=help,
        add_completion=completion,
        no_args_is_help=help is not None,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


class _Command(TyperCommand):
    """Refuses a repeated option that has room for one value. Left to itself, typer keeps the last and says nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # That is, unless a shell is asking how to complete the line.
            _, _, given = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(given).items():
                if times > 1 and isinstance(option, TyperOption) and _has_one_value(option):
                    names = " or ".join([*option.opts, *option.secondary_opts])
                    raise InputError(f"{names} is given {times} times, but takes one value. Give it once.")
        return super().parse_args(ctx, args)


def _has_one_value(option: TyperOption) -> bool:
    """A plain flag means the same however often it is given. One with an opposite, like --no-web, may not."""
    return bool(option.secondary_opts) if option.is_flag else not option.multiple


def _refuse_repeats(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            _refuse_repeats(group.typer_instance)


def run_app(app: typer.Typer, name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal that is not UTF-8 lacks some of the characters shown.
    _refuse_repeats(app)
    with exit_on_error(name):
        app(prog_name=name)


@contextmanager
def exit_on_error(name: str) -> Iterator[None]:
    """With one line and the right exit status, in place of a traceback."""
    try:
        yield
    except JobnetError as error:
        tell(str(error))
        sys.exit(error.exit_status)
    except ModuleNotFoundError as error:  # An agent's host has only the packages of requirements/agent.txt.
        fix = f"In jobnet's clone, run: {sys.executable} -m pip install --requirement requirements/runtime.txt"
        tell(f"This needs the Python package {error.name}, which is not installed. {fix}")
        sys.exit(InputError.exit_status)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:  # As when standard output is a file on a full disk.
        tell(f"{name}: {error}")
        os._exit(InputError.exit_status)


def require_every_package() -> None:
    """Raise ModuleNotFoundError on an agent's host. A service would otherwise start, and fail later in a child."""
    from importlib.metadata import distribution, requires

    for requirement in requires("jobnet") or ():
        if ";" not in requirement:  # Otherwise it is for some machines only.
            distribution(re.split(r"[^\w.-]", requirement)[0])


def stop_by_interrupt() -> None:
    """Have TERM and INT raise KeyboardInterrupt, even if this process was started with INT ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def tell(message: str) -> None:
    """To standard error, so that standard output holds the result alone."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"Warning: {message}")


def host_or_this_machine(host: str | None) -> str:
    with as_input_error("--host: "):
        return host_name(socket.gethostname() if host is None else host)


class _OneLine(logging.Handler):
    def __init__(self, source: str | None) -> None:
        super().__init__()
        self._source = source

    def emit(self, record: logging.LogRecord) -> None:
        """A list is several events, written together."""
        messages = record.msg if isinstance(record.msg, list) else [record.getMessage()]
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        prefix = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {self._source}: {level}" if self._source else ""
        with suppress(OSError):  # A log on a full disk must not stop the work.
            sys.stderr.write("".join(f"{prefix}{printable(message.rstrip())}\n" for message in messages))


def log_to_stderr(source: str | None) -> None:
    """One line for each event. A service names itself as `source`, and its lines carry the time."""
    log = logging.getLogger("jobnet")
    log.handlers, log.propagate = [_OneLine(source)], False
    log.setLevel(logging.INFO)
    # No line shows its caller, thread or process, and an agent logs twice for each job. See the logging HOWTO.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
