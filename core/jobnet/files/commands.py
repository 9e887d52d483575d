"""How each job's command is run: by which program, how nicely, and how soon."""

import shlex
from collections.abc import Iterator
from typing import Annotated

from jobnet.files.document import Blank, FileMapping
from jobnet.files.fields import from_text, no_reference, whole_number
from jobnet.files.problems import Problems
from jobnet.model.plan import Step
from jobnet.model.variables import process_text
from jobnet.text import quoted

_SH = "/bin/sh"
_SWITCHES = {"true", "false", "yes", "no", "on", "off"}


def _shell(text: str) -> tuple[str, ...]:
    no_reference(process_text(text))
    try:
        program, *options = shlex.split(text)
    except ValueError:
        program, options = "", []
    # `true` is a program too, under which every job would succeed without running.
    if not program or program.lower() in _SWITCHES:
        raise ValueError(f"must be a program and its options, like sh or bash -eo pipefail, not {quoted(text)}.")
    return _SH if program == "sh" else program, *options


Shell = Annotated[tuple[str, ...], *from_text(_shell, {"type": "string"})]
Nice = Annotated[int, *whole_number(-20, 19)]
Priority = Annotated[int, *whole_number(-100, 100)]


def units_in(jobnet: Step, data: FileMapping) -> Iterator[tuple[Step, FileMapping]]:
    """Each of the jobnet's own steps with the keys that were typed for it. A unit with no keys is left out."""
    if isinstance(units := data.get("jobs"), FileMapping):
        yield from ((step, own) for step in jobnet.steps if isinstance(own := units[step.name], FileMapping))


def settle_commands(jobnet: Step, data: FileMapping, problems: Problems, has_shell: bool = False) -> None:
    """Move `shell`, `nice`, `priority` and `secrets` down to the jobnet's commands, and give each its program."""
    has_shell = has_shell or _has(data, "shell")
    tested = {earlier for step in jobnet.steps if step.when == "exit_code" for earlier in step.after}
    tested_names = {jobnet.steps[position].name for position in tested}
    for step, own in units_in(jobnet, data):
        step.shell = step.shell or jobnet.shell
        step.nice = jobnet.nice if step.nice is None else step.nice
        step.priority = step.priority if _has(own, "priority") else jobnet.priority
        step.secrets = tuple(dict.fromkeys(jobnet.secrets + step.secrets))
        if step.steps:
            settle_commands(step, own, problems, has_shell)
        elif not step.command:
            step.shell, step.nice, step.priority, step.secrets = (), None, 0, ()
        elif step.command.lstrip().startswith("#!"):
            _make_script(step, own.line_of("command"), problems)
        elif "\n" in step.command.strip() and not (has_shell or _has(own, "shell")):
            step.shell = _SH, "-e"
            if step.success is not None or step.warning:
                _ask_for_shell(step, "`exit_codes`", own.line_of("exit_codes"), problems)
            elif step.name in tested_names:
                _ask_for_shell(step, "`when: {exit_code: …}`", own.line_of("command"), problems)
    jobnet.shell, jobnet.nice, jobnet.priority, jobnet.secrets = (), None, 0, ()


def _has(data: FileMapping, key: str) -> bool:
    """Asks the keys and not the step, which cannot tell 0 from nothing, and is empty if another key is wrong."""
    return not isinstance(data.get(key, Blank()), Blank)


def _make_script(job: Step, line: int, problems: Problems) -> None:
    job.command = job.command.lstrip()
    first, _, rest = job.command.partition("\n")
    job.shell, job.is_script = tuple(first[2:].split()), True
    if not job.shell:
        problems.error(line, "`command` starts with a `#!` that names no program. Write one, like #!/bin/bash.")
    elif not rest.strip():
        problems.error(line, "`command` has nothing below its `#!` line. Write `command: |`, which keeps lines apart.")


def _ask_for_shell(job: Step, judge: str, line: int, problems: Problems) -> None:
    problems.error(
        line,
        f"{judge} judges {quoted(job.name)}, whose command has several lines, so a stop at an early line could pass "
        "for a good code. Add `shell: sh` to run all lines and judge the last, or `shell: sh -e` to stop at a failure.",
    )
