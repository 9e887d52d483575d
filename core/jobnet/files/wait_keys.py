"""What a jobnet file can wait for: the `wait_for` of a unit, and the `on_file` of a schedule."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from msgspec.structs import replace
from pydantic import AfterValidator, model_validator

from jobnet.files.document import FileMapping
from jobnet.files.fields import Duration, Text, from_text
from jobnet.files.problems import Problems
from jobnet.files.validation import FileModel
from jobnet.model.patterns import checked_pattern
from jobnet.model.placement import host_name
from jobnet.model.plan import MOST_DAYS_BACK, AwaitedDates, Step
from jobnet.model.schedule import FILE_VARIABLE, Existing, OnFile, Rule
from jobnet.model.variables import references, substitute
from jobnet.text import quoted

_DAYS = r"(-?[0-9]{1,4})(?: *\.\. *(-?[0-9]{1,4}))?"


def _dates(text: str) -> AwaitedDates:
    if text == "previous":
        return AwaitedDates(previous=True)
    found = re.fullmatch(_DAYS, text)
    if not found or not -MOST_DAYS_BACK <= int(found[1]) <= int(found[2] or found[1]) <= 0:
        raise ValueError(
            f"must be previous, a day from -{MOST_DAYS_BACK} to 0 such as -1 for the day before this run's date, "
            f"or a range with the earliest first such as -6..0, not {quoted(text)}."
        )
    return AwaitedDates(int(found[1]), int(found[2] or found[1]), only_if_scheduled=not int(found[1]))


def _unit_path(text: str) -> str:
    if "${" in text:
        raise ValueError(f"is {quoted(text)}, but no variable is replaced in it. Write the path itself.")
    if not text.strip() or text.startswith("/") or text.endswith("/"):
        raise ValueError(f"must be a path like load or invoices[east]/send, not {quoted(text)}.")
    return text


def _watched_host(text: str) -> str:
    if "!" in text:
        raise ValueError(f"is {quoted(text)}, but watching takes no slot of any class. Write the host's name alone.")
    return host_name(text)


def _watched_pattern(text: str) -> str:
    if not checked_pattern(text).startswith("/"):
        raise ValueError(f"must start with /, as a watch has no working folder, which {quoted(text)} does not.")
    return text


def with_values(rule: Rule, values: Mapping[str, str], document: FileMapping, problems: Problems) -> Rule:
    """The rule with the root's `vars` put into its `on_file`, whose host and pattern can only then be checked."""
    if not rule.on_file:
        return rule
    known, settled = {name: value for name, value in values.items() if name != FILE_VARIABLE}, {}
    for key, check in (("host", _watched_host), ("glob", _watched_pattern)):
        try:
            text = getattr(rule.on_file, key)
            if unknown := [name for name in references(text) if name not in known]:
                raise ValueError(f"is fixed at the deploy, so it takes only `vars`, which has no {quoted(unknown[0])}.")
            settled[key] = check(substitute(text, known))
        except ValueError as error:
            problems.error(document.line_of("schedule", "on_file", key), f"`{key}` {error}")
    return replace(rule, on_file=replace(rule.on_file, **settled))


_DATES_SCHEMA = {"type": ["string", "integer"], "pattern": f"^(previous|{_DAYS})$", "maximum": 0}


class WaitForKeys(FileModel):
    file: Text = ""
    """The exact name of a file on the job's host, which must exist and stop growing."""
    glob: Annotated[Text, AfterValidator(checked_pattern)] = ""
    """A pattern like /in/*.csv. A file must match, and all that do must stop changing. The job's output lists them."""
    new: bool = False
    """Files that were there when the wait began count only once they change."""
    settle: Duration | None = None
    """How long a file must stay unchanged. Default: 3s."""
    jobnet: Text = ""
    """A jobnet whose run must end well."""
    date: Annotated[AwaitedDates, *from_text(_dates, _DATES_SCHEMA)] | None = None
    """Which of its runs: previous, or days from this run's date, like -1 or -6..0. Default: the same date."""
    unit: Annotated[Text, AfterValidator(_unit_path)] = ""
    """The path of the one unit in it that must end well. Default: the whole run."""

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if sum(map(bool, (self.file, self.glob, self.jobnet))) != 1:
            raise ValueError("takes one of `file` and `jobnet`, or else a `glob`.")
        if not self.jobnet and (self.date or self.unit):
            raise ValueError("takes `date` and `unit` only with `jobnet`. A file's name can hold ${JOBNET_DATE}.")
        if self.jobnet and (self.new or self.settle is not None):
            raise ValueError("takes `new` and `settle` only with `file` or `glob`. Remove that.")
        return self

    def fill(self, step: Step) -> None:
        step.wait_file, step.wait_glob, step.wait_new, step.settle_ms = self.file, self.glob, self.new, self.settle
        step.wait_jobnet = self.jobnet
        step.awaited_dates = replace(self.date or AwaitedDates(), unit=self.unit) if self.jobnet else None


class OnFileKeys(FileModel):
    host: Text
    """The host whose agent watches. It cannot be a group."""
    glob: Text
    """A pattern like /in/*.csv. It may use the root's `vars`, and so may `host`."""
    existing: Existing
    """Whether the files that are there at the first deploy each start a run too."""
    settle: Duration = 30_000
    """How long a file must stay unchanged. Default: 30s."""

    @model_validator(mode="before")
    @classmethod
    def _existing_is_chosen(cls, keys: object) -> object:
        if isinstance(keys, dict) and {"host", "glob"} <= keys.keys() <= {"host", "glob", "settle"}:
            raise ValueError(
                "needs `existing`, for the files that are there at the first deploy. "
                "Add `existing: run` to start a run for each, or `existing: ignore` to leave them."
            )
        return keys

    def stored(self) -> OnFile:
        return OnFile(self.host, self.glob, self.existing, self.settle)
