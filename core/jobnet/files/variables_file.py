"""The file of `--vars`: one `NAME=value` on each line.

Such files are written for shells and for other tools, which read quotes, comments and `${NAME}` in different ways.
So a line that could mean two things is refused. No message shows a value, as it may be a password.
"""

import re
from pathlib import Path

from jobnet.files.document import decode, read_bytes
from jobnet.files.problems import Problems
from jobnet.model.variables import process_text, variable_name

_ASSIGNMENT = re.compile(r"(?:export\s+)?+([^=\s]+)\s*=(.*)")
_QUOTED = re.compile(r"""(?:'([^']*)'|"([^"\\]*)")(?:\s+#.*)?""")
_TAKEN_AS_IT_IS = "For the characters themselves, put the whole value in single quotes."


def read_variables(path: Path) -> dict[str, str]:
    """The values by name. Raises one InputError that lists every problem."""
    problems = Problems(str(path))
    if not (text := decode(read_bytes(path), problems)).strip():
        # A step that failed to write the file must not leave every jobnet on its default values.
        problems.fatal(1, "This file is empty. Add NAME=value lines, or a # comment if it is meant to set nothing.")
    values: dict[str, str] = {}
    lines: dict[str, int] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        try:
            name, value = _assignment(line)
            if values.setdefault(name, value) != value:
                raise ValueError(f"{name} has another value on line {lines[name]}. Keep one.")
            lines.setdefault(name, number)
        except ValueError as error:
            problems.error(number, str(error))
    problems.raise_any()
    return values


def _assignment(line: str) -> tuple[str, str]:
    if not (found := _ASSIGNMENT.fullmatch(line)):
        raise ValueError("This is not a NAME=value line. Write one, or start a comment with #.")
    name = variable_name(found[1])
    try:
        return name, process_text(_value(found[2]))
    except ValueError as error:
        raise ValueError(f"The value of {name} {error}") from None


def _value(typed: str) -> str:
    text = typed.strip()
    if quoted := _QUOTED.fullmatch(text):
        if quoted[1] is not None:
            return quoted[1]
        text = quoted[2]
    elif text.startswith(tuple("'\"“”‘’")):
        raise ValueError(f"must end at its closing plain quote, and takes no escapes. {_TAKEN_AS_IT_IS}")
    elif re.search(r"\s#", typed):
        raise ValueError(f"has a #. Put a comment on a line of its own. {_TAKEN_AS_IT_IS}")
    if "${" in text:
        raise ValueError(f'has "${{", but no variable is replaced here. {_TAKEN_AS_IT_IS}')
    return text
