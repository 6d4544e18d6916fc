"""One program on many data sets."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, cast

from . import _data, _native
from ._data import Data, TableOptions
from ._errors import WARNINGS, Error, SettingError
from ._fit import Fit
from ._folder import Files, Folder
from ._jobs import Job, spread
from ._model import Program, check
from ._options import SampleOptions, seed_or_random, whole
from ._results import Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BatchOptions(SampleOptions, TableOptions, total=False):
    """The options of `Model` and of `Model.sample`."""


class BatchError(Error):
    """Some data sets could not be fitted.

    `fits` has the others in their places, with None in these, and `errors` has each one's exception
    by its index.
    """

    def __init__(self, fits: list[Fit | None], errors: dict[int, Exception]) -> None:
        super().__init__(fits, errors)
        self.fits = fits
        self.errors = errors

    def __str__(self) -> str:
        first = min(self.errors)
        return (
            f"{len(self.errors)} of {len(self.fits)} data sets failed; this error's `fits` has the "
            f"others. At index {first}: {self.errors[first]}"
        )


def sample_many(
    program: Program,
    datasets: Iterable[Data],
    *,
    seed: int | Iterable[int] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: "Unpack[BatchOptions]",
) -> list[Fit]:
    """Fits a program to each data set, as one task each, and returns the fits in order.

    Data set `i` gets the draws of `Model(program, datasets[i]).sample(seed=seed + i)`, with an
    `executor` or without; `seed` may also list one seed for each. `threads` are those of one fit.

    One warning names the fits that must not be trusted, and one those that call for caution. A
    failure stops no other fit, and raises `BatchError` at the end. After Ctrl-C, the
    `KeyboardInterrupt` has those that ended as `fits`.
    """
    if isinstance(datasets, str | Mapping) or hasattr(datasets, "columns"):
        raise TypeError("datasets must be a list of data sets, and not one data set")
    source, datasets = check(program), list(datasets)
    seeds = _seeds(seed, len(datasets))
    sampling: dict[str, Any] = {name: x for name, x in options.items() if x is not None}
    reading = {key: sampling.pop(key) for key in TableOptions.__annotations__ if key in sampling}
    threads = whole("threads", sampling.get("threads", 1), 1)
    fits: list[Fit | None] = [None] * len(datasets)
    errors: dict[int, Exception] = {}

    inputs = {}
    for index, data in enumerate(datasets):
        try:
            given = _data.sources(source, data, cast(TableOptions, reading))
            inputs[index] = _native.Inputs.bind(source, given)
        except (Error, OSError) as error:
            errors[index] = error
    jobs = {
        at: Job.new(one, seeds[at], cast(SampleOptions, sampling)) for at, one in inputs.items()
    }

    def take(index: int, result: Callable[[], tuple[Files, Summary]]) -> None:
        try:
            files, summary = result()
            fits[index] = Fit(Folder(files), summary)
        except Exception as error:
            errors[index] = error

    try:
        spread(jobs, executor, max(1, _native.cores() // threads), progress, "fit", take)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["fits"] = fits
        raise
    _warn(fits, "untrusted", "must not be trusted")
    _warn(fits, "caution", "call for caution")
    if errors:
        raise BatchError(fits, dict(sorted(errors.items()))) from errors[min(errors)]
    return cast(list[Fit], fits)


def _seeds(seed: int | Iterable[int] | None, count: int) -> list[int]:
    if not isinstance(seed, Iterable):
        first = seed_or_random(seed)
        seed = range(first, first + count)
    seeds = [whole("seed", one, 0) for one in seed]
    if len(seeds) != count:
        raise SettingError(f"{len(seeds)} seeds do not fit {count} data sets")
    return seeds


def _warn(fits: list[Fit | None], trust: str, words: str) -> None:
    bad = {at: fit for at, fit in enumerate(fits) if fit and fit.verdict.trust == trust}
    if bad:
        first, *_ = indices = list(bad)
        listed = ", ".join(map(str, indices[:20])) + (", ..." if len(indices) > 20 else "")
        message = (
            f"{len(bad)} of {len(fits)} fits {words}, at index {listed}. "
            f"For index {first}:\n{bad[first].verdict}"
        )
        warnings.warn(message, WARNINGS[trust], stacklevel=3)
