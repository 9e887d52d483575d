"""`jobnet credentials`."""

import typer

commands = typer.Typer()
