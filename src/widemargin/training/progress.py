"""One progress bar for all the problems of a fit, or all the fits of a search."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """Shows how far the gaps have fallen towards `tol`, on a logarithmic scale."""

    def __init__(self, bar: Any, tol: float) -> None:
        self._bar, self._tol = bar, tol
        self._lock = threading.Lock()

    def reporter(self, share: float) -> Callable[[float], None]:
        """Return a function that takes the gap of a problem that is `share` of the work."""
        first, done = 0.0, 0.0

        def report(gap: float) -> None:
            nonlocal first, done
            distance = math.log(max(gap / self._tol, 1.0))
            first = max(first, distance)
            now = max(done, 1 - distance / first if first else 1.0)
            with self._lock:
                self._bar.set_postfix_str(
                    f"gap {max(gap, 0):.1e}, tol {self._tol:g}", refresh=False
                )
                self._bar.update(min(share * (now - done), 1 - self._bar.n))
            done = now

        return report


def _open_bar(label: str) -> Any:
    """Draw a bar on standard error, or as a widget in a notebook."""
    from tqdm.auto import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    return tqdm(total=1.0, desc=label, bar_format=layout, miniters=0)


@contextmanager
def progress_bar(label: str, tol: float, *, shown: bool) -> Iterator[Progress | None]:
    """Show the progress of a fit."""
    if not shown:
        yield None
        return
    with _open_bar(label) as bar:
        yield Progress(bar, tol)


@contextmanager
def share_bar(label: str, *, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that any thread may tell of a further share of the work that is done."""
    if not shown:
        yield lambda share: None
        return
    lock = threading.Lock()
    with _open_bar(label) as bar:

        def advance(share: float) -> None:
            with lock:
                bar.update(min(share, 1 - bar.n))

        yield advance
