"""The one message for an optional part that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ModuleNotFoundError):
    """An optional dependency is not installed. The message gives the command that installs it."""


@contextmanager
def needs_extra(extra: str, packages: str) -> Iterator[None]:
    """Wrap the imports of an optional part. `packages` is what pip would take in its place."""
    try:
        yield
    except MissingExtraError:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the extra widemargin[{extra}] ({error}). Run 'pip install {packages}', "
            f'or in the source folder: pip install ".[{extra}]"',
            name=error.name,
        ) from error
