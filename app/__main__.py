"""`python -m app` is the `taurho` command."""

from app.cli.commands import cli

cli(prog_name="taurho")
