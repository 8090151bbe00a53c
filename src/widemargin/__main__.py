"""Runs the command line as `python -m widemargin`."""

from widemargin.cli.app import app

app(prog_name="widemargin")
