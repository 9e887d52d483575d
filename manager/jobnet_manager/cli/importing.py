"""`jobnet import`."""

import typer

commands = typer.Typer()
