"""A progress bar on standard error, for a terminal or a notebook."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Work that ends within this many seconds draws nothing.
_DELAY = 0.2


class Bar:
    def __init__(self, bar: Any) -> None:
        self._bar = bar

    def show(self, phase: str, done: int, planned: int) -> None:
        bar = self._bar
        if bar is not None:
            if (bar.desc, bar.total) != (phase, planned):
                bar.desc, bar.total = phase, planned
                bar.n = bar.last_print_n = done
            bar.update(done - bar.n)

    def write(self, lines: str) -> None:
        """What the program printed."""
        if self._bar is not None:
            self._bar.clear()
        sys.stderr.write(lines)


@contextmanager
def bar(wanted: bool | None, unit: str = "draw") -> Iterator[Bar]:
    """With `wanted` None, there is a bar only where someone can watch it."""
    if wanted is None:
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        wanted = sys.stderr is not None and (in_notebook or sys.stderr.isatty())
    if not wanted:
        yield Bar(None)
        return
    from tqdm import tqdm

    with tqdm(unit=unit, delay=_DELAY, leave=False, miniters=0) as drawn:
        yield Bar(drawn)
