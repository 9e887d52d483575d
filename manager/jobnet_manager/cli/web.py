"""`jobnet web`."""

import typer

commands = typer.Typer()
