"""Commands for schedules and notices."""

import typer

commands = typer.Typer()
