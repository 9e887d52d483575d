"""The keys of the manager's file: resources, host groups, confined projects, the archive, and where notices go."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, WithJsonSchema, field_validator

from jobnet.files.fields import ANY_SCALAR, FixedText, HostName, Limit, Name, OneOrMany, ProjectName, unit_name
from jobnet.files.validation import FileModel
from jobnet.model.confinement import Confinement
from jobnet.text import quoted, suggestion

_SQLITE_URL = re.compile(r"sqlite(\+pysqlite)?:///(?!:memory:)[^?]+")
_POSTGRESQL_URL = re.compile(
    r"postgres(ql)?(\+psycopg)?://([^:/@]*(:[^@]*)?@)?(\[[\w:.]+\]|[\w.-]*)(:\d+)?(/[^?@]*)?(\?[^@]*)?"
)


def channel_name(text: str) -> str:
    try:
        return unit_name(text)
    except ValueError:
        # The text is not shown: the likeliest mistake is a URL in place of its name.
        raise ValueError("needs a channel's name, like ops. The manager's `channels` has `name: URL` lines.") from None


def _refuse_variables(url: str) -> None:
    if re.search(r"\$\{\w+\}", url):
        raise ValueError('has a ${NAME}, which is not replaced here. Write the value itself, or %24 for a "$" in it.')


def _channel_url(url: SecretStr) -> SecretStr:
    from apprise import Apprise

    url = SecretStr(url.get_secret_value().strip())
    _refuse_variables(url.get_secret_value())
    apprise_log = logging.getLogger("apprise")
    apprise_log.disabled = True  # apprise would log a URL that it cannot read, password and all.
    try:
        is_valid = Apprise.instantiate(url.get_secret_value()) is not None
    except Exception:  # Each service has a parser of its own, whose errors may quote the URL.
        is_valid = False
    apprise_log.disabled = False
    if not is_valid:
        raise ValueError(
            "is not a URL that apprise accepts. Write it like slack://A/B/C, mailtos://USER:PASSWORD@HOST?to=ADDRESS "
            "or, for a webhook, jsons://HOST/PATH."
        )
    return url


def _archive_url(url: SecretStr) -> SecretStr:
    """No message shows the URL. An agent reads cluster files too, so this does without SQLAlchemy."""
    text = url.get_secret_value().strip()
    _refuse_variables(text)
    if text.lower() == "none":
        return SecretStr("none")
    if not _SQLITE_URL.fullmatch(text) and text.count("@") > 1:  # Part of a password would pass for the host's name.
        raise ValueError('has more than one "@". Write %40 for one in the user or the password.')
    if not (_SQLITE_URL.fullmatch(text) or _POSTGRESQL_URL.fullmatch(text)):
        raise ValueError("must be like postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:////PATH/FILE, or be none.")
    return SecretStr(text)


def refuse_respelled(names: Iterable[str], kind: str) -> None:
    """Case does not count in the name of a host or a group, so a second spelling would silently replace the first."""
    spelled: dict[str, str] = {}
    for name in names:
        if (first := spelled.setdefault(name.lower(), name)) != name:
            raise ValueError(f"has {quoted(first)} and {quoted(name)}, which are one {kind}. Rename one.")


def _members(hosts: list[str]) -> list[str]:
    if not hosts:
        raise ValueError("has no members. List its hosts, like [app1, app2].")
    for host, count in Counter(hosts).items():
        if count > 1:
            raise ValueError(f"has {quoted(host)} twice. Remove one.")
    return hosts


Members = Annotated[OneOrMany[HostName], AfterValidator(_members)]
ChannelName = Annotated[str, AfterValidator(channel_name), WithJsonSchema(ANY_SCALAR)]


class ManagerNotifyKeys(FileModel):
    channel: ChannelName
    """One of `channels`."""
    on: OneOrMany[Literal["failed", "late", "missed", "blocked", "ended", "host_offline", "health"]] = [
        "failed",
        "late",
        "missed",
        "blocked",
        "host_offline",
        "health",
    ]


class ProjectKeys(FileModel):
    hosts: OneOrMany[HostName]
    """The hosts and groups that its jobs, file waits and `on_file` may name."""
    users: OneOrMany[FixedText]
    """The accounts that its jobs may run as. A job with no `user` counts as its agent's account."""


class ManagerFile(FileModel):
    """What all runs share."""

    resources: dict[Name, Limit] = Field(default_factory=dict)
    """How many jobs, over all hosts and runs, may have each name in `uses` at once."""
    groups: dict[HostName, Members] = Field(default_factory=dict)
    """Sets of hosts. A job whose `exec_agent` names a group runs on whichever member has room."""
    projects: dict[ProjectName, ProjectKeys] = Field(default_factory=dict)
    """Confined projects, whose jobs fail to start on any other host or account. Other projects have no such limit."""
    channels: dict[Name, Annotated[SecretStr, AfterValidator(_channel_url)]] = Field(default_factory=dict)
    """Where notices go: an apprise URL for each name. The URLs never reach the broker or a log."""
    notify: OneOrMany[ManagerNotifyKeys] = Field(default_factory=list)
    """Notices for all runs, schedules and hosts, besides those that a jobnet asks for."""
    archive: Annotated[SecretStr, AfterValidator(_archive_url)] | None = None
    """The SQLAlchemy URL of the database that keeps ended runs, or `none`. Default: SQLite in `--state-dir`."""

    def confinements(self) -> dict[str, Confinement]:
        return {name: Confinement(tuple(own.hosts), tuple(own.users)) for name, own in self.projects.items()}

    @field_validator("groups", mode="before")
    @classmethod
    def _distinct_groups(cls, groups: Any) -> Any:
        refuse_respelled(groups if isinstance(groups, dict) else (), "group")
        return groups

    @field_validator("groups")
    @classmethod
    def _no_group_is_a_member(cls, groups: dict[str, list[str]]) -> dict[str, list[str]]:
        for group, members in groups.items():
            for name in filter(groups.__contains__, members):
                raise ValueError(
                    f"has {quoted(name)} both as a group and as a member of {quoted(group)}. "
                    "A name is a host or a group, never both: rename the group, or list its hosts in its place."
                )
        return groups

    @field_validator("channels", mode="before")
    @classmethod
    def _no_url_as_a_name(cls, channels: Any) -> Any:
        """This runs before the other checks, whose messages would quote a URL that was typed as a name."""
        for name in channels if isinstance(channels, dict) else ():
            channel_name(name)
        return channels

    @field_validator("notify")
    @classmethod
    def _channels_are_defined(cls, notify: list[ManagerNotifyKeys], info: ValidationInfo) -> list[ManagerNotifyKeys]:
        channels = info.data.get("channels")
        for name in (entry.channel for entry in notify):
            if channels is not None and name not in channels:
                fix = suggestion(name, channels) or " Add it there."
                raise ValueError(f"names {quoted(name)}, which is not in `channels`.{fix}")
        return notify
