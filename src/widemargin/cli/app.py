"""The commands and their options. Each imports its work only when it runs."""

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.callback()
def main() -> None:
    """Support vector machines that are exact and fast."""


@app.command()
def demo() -> None:
    """Train on the wine data, and show accuracy, support vectors and margins."""
    from widemargin.cli.demo import run_demo

    run_demo()
