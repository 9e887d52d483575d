"""The `wait_for` of a unit."""

import re
from typing import Annotated, Self

from msgspec.structs import replace
from pydantic import AfterValidator, model_validator

from jobnet.files.fields import Text, from_text
from jobnet.files.validation import FileModel
from jobnet.model.plan import AwaitedDates
from jobnet.text import quoted

_MOST_DAYS_BACK = 366
"""Well within the time for which a date's outcome is remembered."""
_DAYS = r"(-?[0-9]{1,4})(?: *\.\. *(-?[0-9]{1,4}))?"


def _dates(text: str) -> AwaitedDates:
    if text == "previous":
        return AwaitedDates(previous=True)
    found = re.fullmatch(_DAYS, text)
    if not found or not -_MOST_DAYS_BACK <= int(found[1]) <= int(found[2] or found[1]) <= 0:
        raise ValueError(
            f"must be previous, a day from -{_MOST_DAYS_BACK} to 0 such as -1 for the day before this run's date, "
            f"or a range with the earliest first such as -6..0, not {quoted(text)}."
        )
    return AwaitedDates(int(found[1]), int(found[2] or found[1]), only_if_scheduled=not int(found[1]))


def _unit_path(text: str) -> str:
    if "${" in text:
        raise ValueError(f"is {quoted(text)}, but no variable is replaced in it. Write the path itself.")
    if not text.strip() or text.startswith("/") or text.endswith("/"):
        raise ValueError(f"must be a path like load or invoices[east]/send, not {quoted(text)}.")
    return text


_DATES_SCHEMA = {"type": ["string", "integer"], "pattern": f"^(previous|{_DAYS})$", "maximum": 0}


class WaitForKeys(FileModel):
    file: Text = ""
    """The exact name of a file on the job's host, which must exist and stop growing."""
    jobnet: Text = ""
    """A jobnet whose run must end well."""
    date: Annotated[AwaitedDates, *from_text(_dates, _DATES_SCHEMA)] | None = None
    """Which of its runs: previous, or days from this run's date, like -1 or -6..0. Default: the same date."""
    unit: Annotated[Text, AfterValidator(_unit_path)] = ""
    """The path of the one unit in it that must end well. Default: the whole run."""

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if bool(self.file) == bool(self.jobnet):
            raise ValueError("takes one of `file` and `jobnet`.")
        if self.file and (self.date or self.unit):
            raise ValueError("takes `date` and `unit` only with `jobnet`. A file's name can hold ${JOBNET_DATE}.")
        return self

    def awaited_dates(self) -> AwaitedDates | None:
        return replace(self.date or AwaitedDates(), unit=self.unit) if self.jobnet else None
