"""Cross-validation, with its refits on this process's threads or on an executor."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native
from ._jobs import Unwatched, spread
from ._options import encoded, listed, require_known
from ._progress import bar

if TYPE_CHECKING:
    from ._fit import Fit


class LooOptions(TypedDict, total=False):
    """The options of `hmcc loo`."""

    folds: int
    """Fit again without each of so many folds, in place of leaving out one observation."""
    by: str
    """A data variable whose groups stay in one fold. Without `folds`, each group is a fold."""
    outcome: str | Sequence[str]
    """The outcomes to score, or the output that holds the terms."""
    refits: int
    """The most refits for observations whose Pareto k is too high."""
    seed: int
    """Seeds the folds and the refits."""
    threads: int
    """The most threads of this process, or of each task on an executor."""


@dataclass(frozen=True)
class _Refit:
    """All that one refit needs. It pickles, and names no file."""

    fit: "Fit"
    request: dict[str, str]
    edited: _native.Inputs | None
    fold: list[int]

    def __call__(self, call: uuid.UUID) -> str:
        request, program = {"threads": "1", **self.request}, self.edited and self.edited.source
        return _native.refit(self.fit._run, request, program, self.fold, Unwatched(call))


def cross_validate(
    fits: "Mapping[str, Fit]",
    is_comparison: bool,
    program: _native.Source | None,
    executor: Executor | None,
    progress: bool | None,
    options: LooOptions,
) -> tuple[str, str]:
    """The text and the JSON of one fit's score, or of a comparison."""
    require_known(options, LooOptions)
    settings: dict[str, Any] = {**options, "outcome": listed(options.get("outcome"))}
    request, runs = encoded(settings), [fit._run.called(name) for name, fit in fits.items()]
    if executor is None:
        with bar(progress, "refit") as watcher:
            return _native.loo(runs, is_comparison, request, program, watcher)

    plan = _native.Folds(runs, request, program)
    tasks = {
        (at, number): _Refit(fit, request, program and fit._inputs.with_source(program), fold)
        for at, (fit, folds) in enumerate(zip(fits.values(), plan.folds, strict=True))
        for number, fold in enumerate(folds)
    }
    refits = [[""] * len(folds) for folds in plan.folds]

    def take(key: tuple[int, int], result: Callable[[], str]) -> None:
        refits[key[0]][key[1]] = result()

    spread(tasks, executor, 1, progress, "refit", take)
    return plan.finish(refits, is_comparison)
