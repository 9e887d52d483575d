"""The keys of an agent's file: the host's limits, its classes, and the accounts that jobs may use."""

from pydantic import Field

from jobnet.files.fields import ClassName, Limit, OneOrMany, Text
from jobnet.files.validation import FileModel
from jobnet.model.admission import Limits
from jobnet.model.placement import NO_CLASS


class ClassLimits(FileModel):
    max_running: Limit | None = None
    """Jobs of this class that may run at once. Default: the host's limit."""
    max_waiting: Limit | None = None
    """Jobs of this class that may wait for a slot. Default: the host's limit."""


class AgentFile(FileModel):
    """The limits of one host."""

    max_running: Limit | None = None
    """Jobs that may run at once, in all classes and none. Default: 16 plus the sum of the classes' own."""
    max_waiting: Limit | None = None
    """Jobs that may wait for a slot. Default: 100000."""
    classes: dict[ClassName, ClassLimits] = Field(default_factory=dict)
    """Named limits, which a job asks for with `exec_agent: host!class`."""
    users: OneOrMany[Text] = Field(default_factory=list)
    """The accounts that a job may ask for with `user`."""

    def limits(self) -> dict[str, Limits]:
        classes = {name: Limits(own.max_running, own.max_waiting) for name, own in self.classes.items()}
        return {NO_CLASS: Limits(self.max_running, self.max_waiting)} | classes
