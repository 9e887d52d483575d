"""`--project` for the commands that try a jobnet against a cluster file."""

from typing import Annotated

import typer

TriedProject = Annotated[
    str | None,
    typer.Option(
        "--project", metavar="P", help="The project to judge it as, for the cluster file's `projects` and `secrets`."
    ),
]
