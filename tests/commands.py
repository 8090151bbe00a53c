"""Runs the command line in this process."""

from typer.testing import CliRunner

from widemargin.cli.app import app


def run(*words):
    """Return the result of a command that must succeed."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def refusal(*words):
    """Return the message of a command that must fail in one line, without a traceback."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code in (1, 2), result.output
    lines = result.stderr.splitlines()
    [message] = [line for line in lines if not line.startswith(("Warning", "Compiling"))]
    return message
