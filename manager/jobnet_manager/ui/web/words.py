"""Messages, put into words for someone in a browser.

A message is written once, for the command line, and many are stored. So its advice is turned here into the page's
buttons. What only a shell can do, such as starting a manager, stays a command.
"""

import re

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_VERB = r"jobnet (?:schedule )?(kill|rerun|mark|release|resume|pause|purge|drain|undrain|retire)\b"
_BUTTON = rf"`{_VERB}(?![^`]*--from)[^`]*`"
_REWORDINGS = [
    (re.compile(pattern), words)
    for pattern, words in {
        r" Start it with `jobnet up`, or name another with --broker\.": "",
        r", or kill them all with --all": "",
        r"name its path or use --all": "rerun one job from its own page, or choose everything in the dialog",
        r"if it is named, with --force": "from its own page, where you confirm that this is safe",
        r"\b([Nn])ame (it|one) with --force": r"\1ame \2 by rerunning it from its own page",
        r"rerun it with --force": "rerun it, if that is safe",
        r"rerun with --latest": "rerun it on the latest version",
        r"Use --instead to (run it now in place of that tick), or --again to": r"Choose whether to \1, or to",
        r"(?:, or| Use) --again\b": lambda found: f"{found[0].removesuffix(' --again')} the choice to run it again",
        r"Leave out --instead": "Run it as an extra run",
        r"--from (\S+) is after --to (\S+)\.": r"The first date, \1, is after the last, \2.",
        r"with --date, and add --instead": "by its date, and choose whether it is",
        r"(?:Add|with) --(date|file)\b,?": lambda found: f"{'Give' if found[0][0] == 'A' else 'by'} its {found[1]}",
        r"Give --max-running or --max-waiting .*": "Change a limit, or reset them.",
        r", as in --older-than 7d": ", such as 7d",
        r"`jobnet health`": "the Health page",
        r"`jobnet runs[^`]*`": "the Runs page",
        r"`jobnet schedule list`": "the Schedules page",
        r"(?:with )?`jobnet why[^`]*`": lambda found: "on its page" if found[0][0] == "w" else "its page",
        r"`jobnet status`": "the run's page",
        rf"(until|after) {_BUTTON}": lambda found: f"{found[1]} someone presses {found[2].capitalize()}",
        rf"run {_BUTTON}": lambda found: f"press {found[1].capitalize()}",
        rf"(?<=or |en ){_BUTTON}(?= or rerun)": r"\1",
        _BUTTON: lambda found: f"the {found[1].capitalize()} button",
        rf"(?<=: ){_VERB}(?!.*--from).*": lambda found: f"press {found[1].capitalize()}.",
        r"(^|\. )(the \S+ (?:page|button)|its page)": lambda found: f"{found[1]}{found[2][0].upper()}{found[2][1:]}",
    }.items()
]


def for_a_browser(message: str) -> str:
    if "jobnet " in message or "--" in message:
        for pattern, words in _REWORDINGS:
            message = pattern.sub(words, message)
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
