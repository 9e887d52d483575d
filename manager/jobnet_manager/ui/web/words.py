"""Messages, put into words for someone in a browser.

A message is written once, for the command line, and many are stored. So its advice is turned here into the page's
buttons. What only a shell can do, such as starting a manager, stays a command.
"""

import re
from collections.abc import Callable

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPTIONS = {
    " Start it with `jobnet up`, or name another with --broker.": "",
    ", or kill them all with --all": "",
    "name its path or use --all": "rerun one job from its own page, or tick the box for every job",
    "if it is named, with --force": "from its own page, where you confirm that this is safe",
    "Name one with --force": "Rerun one from its own page",
    "name it with --force": "rerun it from its own page",
    "rerun it with --force": "rerun it if that is safe",
    "rerun with --latest": "rerun it on the latest version",
    "a plain `jobnet rerun": "`jobnet rerun",
    "Use --instead": "Choose “In place of its tick”",
    "or --again": "or choose “Once more”",
    "Use --again": "Choose “Once more”",
    "Leave out --instead": "Run it as an extra run",
    "with --date, and add --instead to": "by its date, and choose whether to",
    "Add --date": "Choose the date",
    "Start one date with --date": "Run it for one date",
    "Add --file, with its path": "Give the file's path",
    "Start one file with --file": "Run it for one file",
    "Leave out --file": "Give no file",
    "Give --max-running or --max-waiting to change a limit, or --reset alone": "Change a limit, or reset them",
    ", as in --older-than 7d": ", such as 7d",
}
"""Advice about options, as advice about what the dialogs have in their place."""
_PAGES = {
    "health": "the Health page",
    "hosts": "the Hosts page",
    "runs": "the Runs page",
    "schedule list": "the Schedules page",
    "status": "the run's page",
    "why": "its own page",
}
_PAGE = rf"`jobnet ({'|'.join(_PAGES)})\b[^`]*`"
_VERB = r"jobnet (?:schedule )?(kill|rerun|mark|release|resume|pause|purge|drain|undrain|retire)\b(?![^`]*--from)"
_BUTTON = rf"`{_VERB}[^`]*`"
_COMMANDS: dict[str, Callable[[re.Match[str]], str]] = {
    r"--from (\S+) is after --to (\S+)\.": lambda found: f"The first date, {found[1]}, is after the last, {found[2]}.",
    rf"(?:with|in) {_PAGE}": lambda found: f"on {_PAGES[found[1]]}",
    _PAGE: lambda found: _PAGES[found[1]],
    rf"(until|after) {_BUTTON}": lambda found: f"{found[1]} someone presses {found[2].capitalize()}",
    rf"\brun {_BUTTON}": lambda found: f"press {found[1].capitalize()}",
    rf"{_BUTTON}(?= or rerun)": lambda found: found[1],
    _BUTTON: lambda found: f"the {found[1].capitalize()} button",
    r": jobnet rerun \S+ --latest": lambda _: ": press Rerun, and choose the latest version.",
    r"Go on with: jobnet rerun \S+$": lambda _: "Rerun to go on.",
    r": jobnet limit (\S+).*": lambda found: f": raise the limits of {found[1]} on the Hosts page.",
    r": jobnet hosts$": lambda _: ": see the Hosts page.",
    r": jobnet logs .*": lambda _: ": see Output, on the job's page.",
    r": jobnet undrain \S+": lambda _: ": press Undrain on the host's page.",
    rf"(?: with)?: {_VERB}.*": lambda found: f": press {found[1].capitalize()}.",
    r"(?<=\. )(the \S+|its own) (page|button)": lambda found: found[0][0].upper() + found[0][1:],
}
"""Commands, as the pages and buttons that do the same. Each rule sees what those before it have made."""


def for_a_browser(message: str) -> str:
    if "jobnet " in message or "--" in message:
        for advice, words in _OPTIONS.items():
            message = message.replace(advice, words)
        for pattern, reword in _COMMANDS.items():
            message = re.sub(pattern, reword, message)
    return message


def as_plain_text(message: str) -> str:
    """For where a script shows it. A template sets what is in backticks as code."""
    return re.sub("`([^`]*)`", r"“\1”", for_a_browser(message))


class RewordedAnswers:
    """Rewords the `message` or `detail` with which any route answers a page's action, or refuses a page's question."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message | None = None

        async def send_reworded(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start" and _has_words(scope, message):
                start = message
                return
            if start:
                message["body"] = _reworded(message["body"])
                MutableHeaders(scope=start)["Content-Length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        visitor = scope["state"]["visitor"]
        await self._app(scope, receive, send_reworded if visitor and visitor.proof else send)


def _has_words(scope: Scope, start: Message) -> bool:
    headers = MutableHeaders(scope=start)
    is_whole_json = headers.get("Content-Type") == "application/json" and "Content-Length" in headers
    return is_whole_json and (scope["method"] not in ("GET", "HEAD") or start["status"] >= 400)


def _reworded(body: bytes) -> bytes:
    if isinstance(answer := msgspec.json.decode(body), dict):
        answer |= {key: as_plain_text(answer[key]) for key in ("message", "detail") if isinstance(answer.get(key), str)}
    return msgspec.json.encode(answer)
