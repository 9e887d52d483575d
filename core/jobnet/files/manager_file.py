"""The manager's configuration."""

from pydantic import Field

from jobnet.files.fields import Limit, Name
from jobnet.files.validation import FileModel


class ManagerFile(FileModel):
    """What all runs share."""

    resources: dict[Name, Limit] = Field(default_factory=dict)
    """How many jobs, over all hosts and runs, may have each name in `uses` at once."""
