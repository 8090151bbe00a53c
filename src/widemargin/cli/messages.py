"""Errors and warnings as single lines on standard error, in the command line's own terms."""

import ast
import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from widemargin.extras import MissingExtraError

COMPILING = "Compiling for this processor. It takes some seconds, and is kept for later runs."
_SWITCHES = {
    ("header", True): "--header",
    ("header", False): "--no-header",
    ("day_first", True): "--day-first",
    ("day_first", False): "--month-first",
}
_KEYWORD = re.compile(r"`(\w+)=([^`]*)`")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def printable(text: object) -> str:
    """Keep a file's text from moving the cursor or breaking a line."""
    return _CONTROL.sub(" ", str(text))


def say(message: str) -> None:
    print(printable(_KEYWORD.sub(_as_option, message)), file=sys.stderr, flush=True)


def _say_above_bars(message: str) -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):
        say(message)


def _as_option(keyword: re.Match[str]) -> str:
    """Respell `decimal=','` as --decimal ,"""
    try:
        name, value = keyword[1], ast.literal_eval(keyword[2])
    except (ValueError, SyntaxError):  # the backticks were the user's
        return keyword[0]
    if isinstance(value, bool):
        return _SWITCHES.get((name, value), keyword[0])
    word = str(value[0] if isinstance(value, list) and value else value)
    return f"--{name.replace('_', '-')} {repr(word) if word in '.,' else shlex.quote(word)}"


class BriefGroup(TyperGroup):
    """Reports a wrong option or command in one line, like any other error. Alone, it helps."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _briefly():
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: Any) -> Any:
        with _briefly():
            return super().invoke(ctx)


@contextmanager
def _briefly() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        message = error.format_message()
        say(f"Error: {message}{'' if message.endswith(('.', '?')) else '.'} See --help.")
        raise typer.Exit(error.exit_code) from None


@contextmanager
def reporting(data: Path | None = None, *, announces_compiling: bool = True) -> Iterator[None]:
    """Run a command. An error that starts in lower case is about the file `data`."""
    for stream in sys.stdout, sys.stderr:
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    seen: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        text = re.sub(r"max_time=[^) ]*", "--max-time", str(message))
        text = re.sub(r"Raise max_time.*", "Raise --max-time for a better model.", text)
        if text not in seen:
            seen.add(text)
            _say_above_bars(f"Warning: {text}")

    try:
        with warnings.catch_warnings(), _announcing() if announces_compiling else nullcontext():
            warnings.showwarning = show
            warnings.simplefilter("always", UserWarning)
            yield
        sys.stdout.flush()
    except BrokenPipeError:  # as in `widemargin predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(1) from None
    except (ValueError, OSError, MemoryError, MissingExtraError) as error:
        say(f"Error: {_describe(error, data)}")
        raise typer.Exit(1) from None


def _announcing() -> AbstractContextManager[Any]:
    """Say so when Numba first has to compile, since the pause would look like a hang."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                _say_above_bars(COMPILING)

        def on_end(self, _: Any) -> None:
            pass

    installed: AbstractContextManager[Any] = event.install_listener("numba:compile", Announcer())
    return installed


def _describe(error: Exception, data: Path | None) -> str:
    from widemargin.files import FileError

    if isinstance(error, MemoryError):
        return "there is not enough memory. Use fewer rows or columns."
    if isinstance(error, OSError):
        remedy = " Check the name." if isinstance(error, FileNotFoundError) else ""
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}.{remedy}"
    if parameter := re.match(
        r"The '(\w+)' parameter of TableSVM .*\. Got (.*) instead", str(error)
    ):
        name = "-C" if parameter[1] == "C" else f"--{parameter[1].replace('_', '-')}"
        return f"{name} must be a positive number, not {parameter[2]}."
    if data is None or isinstance(error, FileError) or str(error)[:1].isupper():
        return str(error)
    return str(FileError.at(data, str(error), getattr(error, "line", None)))
