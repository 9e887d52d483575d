"""A Unix job's command: its text or script, behind the lines that set up its files."""

import re
from collections.abc import Collection

from jobnet.model.variables import MAX_VALUE_BYTES
from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1 import macros
from jobnet_manager.tools.jp1.unit_reader import UnitReader

PLACEHOLDER = "exit 1"
"""For a unit whose work did not come over. If only its mark is removed, it fails instead of passing for done."""
_SETUP_FAILED = 255
_PLAIN_WORDS = re.compile(r"""(?:'[^']*'|"[^"$`\\]*"|(?<=\S)[#~]|[^'"$`\\;&|<>()*?\[{\n#~])*+""")
_READ_VARIABLES = """\
while IFS= read -r ev_line || [ "$ev_line" ]; do
  case $ev_line in {skipped}) ;; *=*) command export "$ev_line" || exit {code} ;; esac
done <{file} || exit {code}"""


def command(job: UnitReader, own_variables: Collection[str], highest_good_code: int) -> str:
    setup = [*_redirection(job, highest_good_code), *_variables_file(job, own_variables)]
    if setup and highest_good_code >= _SETUP_FAILED:
        job.mark("end judgment", "Every exit code counts as normal, which would hide a file that cannot be opened.")
    text = "\n".join([*setup, _work(job)])
    if text.lstrip().startswith("#!") and not (text.startswith("#!") and "\n" in text.strip()):
        text = f"#\n{text}"  # A `#!` that is indented, or has nothing below it, stays a comment.
    if len(text.encode()) >= MAX_VALUE_BYTES:
        job.mark("bad value", "The command is over 100 KiB long. Put it in a script.")
        return PLACEHOLDER
    return f"{text}\n" if setup and not text.endswith("\n") else text


def _work(job: UnitReader) -> str:
    text, script, arguments = job.text("te"), job.text("sc").strip(), job.text("prm").strip()
    lines = [macros.in_shell(text, "te", job)] if text.strip() else []
    if text.startswith("#!") and not re.match(r"#! ?(/usr)?/bin/sh\s*(\n|$)", text):
        first = shown(text.splitlines()[0])
        job.mark("command", f"`te` starts with {first}. Check that JP1 ran it so, and not under /bin/sh.", "te")
    if script:
        lines.append(f"{macros.as_word(script, 'sc', job)} {macros.in_shell(arguments, 'prm', job)}".rstrip())
        if not _PLAIN_WORDS.fullmatch(macros.MACRO.sub("x", arguments)):
            job.mark("command", "`prm` holds shell syntax, and whether JP1 lets a shell read it is not known.", "prm")
    elif arguments:
        job.mark("command", f"{shown(f'prm={arguments}')} has no `sc` to go to.", "prm")
    if len(lines) > 1:
        job.mark("command", "It has both `te` and `sc`, and the order in which JP1 runs them is not known.", "sc")
    if not lines:
        job.mark("command", "It has neither `te` nor `sc`.")
    return "\n".join(lines) or PLACEHOLDER


def _redirection(job: UnitReader, highest_good_code: int) -> list[str]:
    source, output, errors = (job.text(key) for key in ("si", "so", "se"))
    to_output, to_errors = (">>" if job.choice(key, ("new", "add"), "new") == "add" else ">" for key in ("soa", "sea"))
    parts = [f"<{macros.as_word(source, 'si', job)}"] if source else []
    parts += [f"{to_output}{macros.as_word(output, 'so', job)}"] if output else []
    if errors and errors == output:
        parts.append("2>&1")
        if to_output != to_errors:
            job.mark("command", "`so` and `se` name one file, but only one of them adds to it.", "se")
    elif errors:
        parts.append(f"2{to_errors}{macros.as_word(errors, 'se', job)}")
    if not parts:
        return []
    # A failed `exec` ends the shell with 1 or 2, which a threshold would let pass.
    line = f"exec {' '.join(parts)}"
    return [f"command {line} || exit {_SETUP_FAILED}" if highest_good_code > 0 else line]


def _variables_file(job: UnitReader, own_variables: Collection[str]) -> list[str]:
    if not (file := job.text("ev")):
        return []
    skipped = "|".join(["'#'*", *(f"{name}=*" for name in own_variables)])
    return [_READ_VARIABLES.format(skipped=skipped, file=macros.as_word(file, "ev", job), code=_SETUP_FAILED)]
