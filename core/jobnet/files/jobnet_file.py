"""The keys of a jobnet file, as pydantic models. Rules that span several units are in `compiler`.

Users read the docstrings of these models and their fields: `jobnet schema` hands them to editors.
"""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    SkipValidation,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from jobnet.files import fields
from jobnet.files.commands import Nice, Priority, Shell
from jobnet.files.fields import (
    ClockTime,
    Count,
    Deadline,
    Duration,
    ExitCodes,
    FixedText,
    Limit,
    Name,
    OneOrMany,
    PositiveDuration,
    Text,
    VariableName,
)
from jobnet.files.for_each import ForEach
from jobnet.files.manager_file import ChannelName
from jobnet.files.schedule_keys import ScheduleKeys, Zone
from jobnet.files.validation import FileModel
from jobnet.files.wait_keys import WaitForKeys
from jobnet.model.placement import parse_exec_agent
from jobnet.model.plan import DEFAULT_SUCCESS, Codes, Overlap, RetryOn, When, includes
from jobnet.text import listed, quoted

_CONDITIONS: tuple[When, ...] = ("succeeded", "failed", "always")
_ONLY_FOR_COMMANDS = {"outputs", "exit_codes", "uses", "secrets"}
_ONLY_FOR_JOBS = {"outputs", "exit_codes", "uses", "timeout", "retry", "estimate"}


def _exec_agent(text: str) -> str:
    if "${" not in text:
        parse_exec_agent(text)
    return text


def _condition(value: object) -> tuple[When, Codes]:
    if isinstance(value, dict) and list(value) == ["exit_code"]:
        return "exit_code", fields.exit_codes(value["exit_code"])
    for word in _CONDITIONS:
        if value == word:
            return word, ()
    raise ValueError(f"must be failed, always or {{exit_code: 1..4}}, not {quoted(str(value))}.")


_CONDITION_FORMS = [{"enum": list(_CONDITIONS)}, fields.one_key_schema("exit_code", fields.CODES_SCHEMA)]
Condition = Annotated[tuple[When, Codes], PlainValidator(_condition), WithJsonSchema({"anyOf": _CONDITION_FORMS})]


class ExitCodeKeys(FileModel):
    success: ExitCodes | None = None
    """Default: 0."""
    warning: ExitCodes | None = None
    """These end the job `warning`, and its successors go on."""

    @model_validator(mode="after")
    def _no_code_in_both(self) -> Self:
        success = DEFAULT_SUCCESS if self.success is None else self.success
        for code in range(256) if self.warning else ():
            if includes(success, code) and includes(self.warning or (), code):
                raise ValueError(f"has {code} under both `success` and `warning`. Keep it in one.")
        return self


class RetryKeys(FileModel):
    times: Limit
    """Tries after the first."""
    delay: Duration | None = None
    """The pause before each. Default: none."""
    on: OneOrMany[RetryOn] = ["failed"]
    """Which ends are tried again. A lost job, or one that an operator killed, never is."""


class DefaultKeys(FileModel):
    """For each command inside the jobnet that does not have the key itself. The nearest jobnet's wins."""

    exit_codes: ExitCodeKeys | None = None
    timeout: PositiveDuration | None = None
    retry: RetryKeys | None = None
    estimate: Duration | None = None


class NotifyKeys(FileModel):
    channel: ChannelName
    """One of the `channels` in the manager's file."""
    on: OneOrMany[Literal["failed", "late", "missed", "blocked", "ended", "health"]] = [
        "failed",
        "late",
        "missed",
        "blocked",
    ]


class _SharedKeys(FileModel):
    description: Text = ""
    jobs: "SkipValidation[dict[str, UnitKeys]] | None" = None
    """The units of this jobnet, by name."""
    include: Text | None = None
    """A file that holds this unit's keys, beside this one. The unit's own keys win."""
    given: dict[VariableName, Text] | None = Field(None, alias="with")
    """Values for the `vars` of the included file, for this unit alone."""
    defaults: DefaultKeys | None = None
    exec_agent: Annotated[Text, AfterValidator(_exec_agent)] = ""
    """Where the unit runs: a host or a group, or on a job `host!class` or `!class`. Default: its jobnet's."""
    env: dict[VariableName, Text] | None = None
    """Environment variables. They pass down, and the nearest wins. `PATH: /opt/bin:${PATH}` extends one."""
    workdir: Text = ""
    """The folder to run in, for this unit and those inside it. Default: where the agent was started."""
    user: FixedText = ""
    """The account to run as, which the agent's `users` must list. Units inside inherit it."""
    secrets: OneOrMany[VariableName] = Field(default_factory=list)
    """Secrets of the host's agent, which become variables and are masked in output. Units inside get them too."""
    shell: Shell | None = None
    """The program that runs commands, with its options. It is inherited. Default: sh, and sh -e for several lines."""
    nice: Nice | None = None
    """The jobs' CPU priority, from -20 (the most) to 19. Units inside inherit it. Default: the agent's own."""
    priority: Priority | None = None
    """From -100 to 100: of the jobs that wait for a slot or a resource, the highest go first. Inherited. Default: 0."""
    max_parallel: Count | None = None
    """How many of the copies of a `for_each`, or else of a jobnet's units, may be under way at once."""
    hold: bool = False
    """Keep the unit pending until `jobnet release`."""
    not_before: ClockTime | None = None
    """Keep the unit pending until this time of the business date. Hours from 24 to 47 fall on the day after."""
    deadline: Deadline | None = None
    """The run is late if the unit has not ended by then: a duration from its start, or a time as in `not_before`."""
    unsupported: Text | None = None
    """Left by `jobnet import` where something could not be carried over. The file is refused until it goes."""

    @field_validator("given")
    @classmethod
    def _refuse_lone_with(cls, _: object) -> None:
        """`includes` takes both keys off a unit as it puts the file's in."""
        raise ValueError("needs `include`. To give this unit variables, write `env`.")

    @field_validator("unsupported")
    @classmethod
    def _refuse_unsupported(cls, why: str) -> str:
        raise ValueError(f"marks what was not imported: {why.rstrip('.')}. Rewrite that, then remove this key.")


class UnitKeys(_SharedKeys):
    """A job, with `command` or `wait_for`, or a nested jobnet, with `jobs`."""

    command: Text | None = None
    """Run by the `shell`, or by the program on a first line of `#!`."""
    wait_for: WaitForKeys | None = None
    """A file, the files of a pattern or a jobnet to wait for, in place of a command. The wait holds no slot."""
    after: OneOrMany[Name] | None = None
    """Siblings that must end first."""
    when: Condition | None = None
    """How the units in `after` must have ended. Default: well."""
    for_each: ForEach | None = None
    """One copy for each item, side by side, with the item in JOBNET_ITEM. `{output: NAME}` takes a job's lines."""
    outputs: OneOrMany[VariableName] | None = None
    """The names that the job may pass on by writing NAME=value lines to $JOBNET_OUTPUT."""
    exit_codes: ExitCodeKeys | None = None
    timeout: PositiveDuration | None = None
    """Kill the job this long after its process starts."""
    retry: RetryKeys | None = None
    uses: Name | None = None
    """One of the manager's `resources`, which must have room before the job is sent."""
    estimate: Duration | None = None
    """How long the job takes, for `jobnet simulate`."""

    @model_validator(mode="after")
    def _keys_fit_its_kind(self) -> Self:
        given = self.model_fields_set
        kinds = given & {"command", "jobs", "wait_for"}
        if not kinds or (self.command is not None and not self.command.strip()):
            raise ValueError("A unit needs a `command`, `jobs` or `wait_for`. Add one.")
        if len(kinds) > 1:
            raise ValueError(f"A unit cannot have both {_keys(kinds)}. Split it in two.")
        if "jobs" in kinds and (misplaced := given & _ONLY_FOR_JOBS):
            raise ValueError(f"A jobnet cannot have {_keys(misplaced)}. Move that to its jobs.")
        if self.wait_for and self.wait_for.glob:
            if len(self.outputs or ()) > 1:
                raise ValueError("A wait for a `glob` has one output, the list of its files. Keep one name.")
            given = given - {"outputs"}
        if "wait_for" in kinds and (misplaced := given & _ONLY_FOR_COMMANDS):
            raise ValueError(f"`wait_for` runs no command, so it cannot have {_keys(misplaced)}. Remove that.")
        if "defaults" in given and "jobs" not in kinds:
            raise ValueError("`defaults` needs `jobs`. On a job, write its keys without it.")
        if "max_parallel" in given and not given & {"jobs", "for_each"}:
            raise ValueError("`max_parallel` needs `jobs` or `for_each`. Move it to the jobnet.")
        return self


class IncludedFile(UnitKeys):
    """A file that units name in `include`."""

    name: Name | None = None
    """Ignored: the unit that includes the file has its own."""
    vars: dict[VariableName, Text] = Field(default_factory=dict)
    """Variables with their defaults, which `with` sets."""


class JobnetFile(_SharedKeys):
    """A root jobnet."""

    name: Name | None = None
    """Default: the file's name without its ending."""
    vars: dict[VariableName, Text] = Field(default_factory=dict)
    """Variables for every job, which `--set NAME=value` overrides."""
    schedule: ScheduleKeys | None = None
    overlap: Overlap | None = None
    """What a run does while another of this name is live. Default: queue with a schedule, else allow."""
    timezone: Zone | None = None
    """The zone of the times in `not_before` and `deadline`. Default: the schedule's."""
    notify: OneOrMany[NotifyKeys] = Field(default_factory=list)

    def overlap_policy(self) -> Overlap:
        return self.overlap or ("queue" if self.schedule else "allow")


def _keys(names: set[str]) -> str:
    return listed([f"`{name}`" for name in sorted(names)], most=6)
