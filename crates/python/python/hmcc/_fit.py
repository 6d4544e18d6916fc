"""The draws of a run, and what is computed from them."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _arrays, _arviz, _data, _native
from ._arrays import Array, floats
from ._data import Data, TableOptions
from ._errors import Error, SettingError, warn_unless_sound
from ._folder import Files, Folder
from ._jobs import Job, spread
from ._loo import LooOptions, cross_validate
from ._options import encoded, listed, require_known
from ._progress import bar
from ._results import Evidence, Loo, Prediction, Sensitivity, Summary, Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._model import Model, Program

_COUNTS = {"treedepth__": np.int64, "n_leapfrog__": np.int64, "divergent__": np.bool_}


class Fit:
    """Draws, from `Model.sample` or `load`. `fit["theta"]` has the shape (chain, draw, ...).

    A fit keeps its run in a private temporary folder, and pickles with all of it.
    """

    def __init__(self, folder: Folder, summary: Summary | None = None) -> None:
        self._folder = folder
        self._run = _native.Run([folder.path]).called("this fit")
        self._summary = summary or Summary.of(self._run.summary(None))
        self._arrays: dict[str, dict[str, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._folder, self._summary)

    def __repr__(self) -> str:
        return repr(self._summary)

    def __iter__(self) -> Iterator[str]:
        """The names of the output variables."""
        return iter(self._variables)

    def __getitem__(self, name: str) -> Array:
        variable = name.partition(".")[0]
        if name in _arviz.STATISTICS:
            return self.stats[name]
        if variable not in self._variables:
            raise KeyError(f"the model has no output `{name}`; it has {', '.join(self)}")
        arrays = self._read([variable])
        if name not in arrays:
            raise KeyError(f"there is no array `{name}`; there are {', '.join(arrays)}")
        return arrays[name]

    @property
    def draws(self) -> dict[str, Array]:
        """Every kept variable's draws, read-only. A tuple `t` gives `t.1`, `t.2` and so on."""
        return self._read([name for name, _, _, kept in self._run.layout() if kept])

    @cached_property
    def stats(self) -> dict[str, Array]:
        """The sampler's statistics by (chain, draw), under their names in Stan's CSV files."""
        read = self._run.columns([])
        shape = (read["chains"], read["length"])
        return {
            name: _frozen(floats(values).reshape(shape).astype(_COUNTS.get(name, np.float64)))
            for name, values in read["statistics"]
        }

    @property
    def labels(self) -> dict[str, list[list[str] | None]]:
        """For each variable that has labels from a table, those of each of its dimensions."""
        sets = {name: self._inputs.labels(name, one.dims) for name, one in self._variables.items()}
        return {name: [one and one[1] for one in own] for name, own in sets.items() if any(own)}

    @property
    def seed(self) -> int:
        """The seed that gives these draws again."""
        return self._run.seed

    @property
    def verdict(self) -> Verdict:
        """Whether to trust the draws, and why."""
        return self._summary.verdict

    @cached_property
    def model(self) -> "Model":
        """The program and the data."""
        from ._model import Model

        return Model._of(self._inputs)

    def summary(self, *names: str) -> Summary:
        """The table and the verdict: of a screenful, or of every element of the variables named."""
        return Summary.of(self._run.summary(list(names))) if names else self._summary

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes a run folder. `force` replaces a run that is there; no other file is touched."""
        self._run.copy(folder, force)

    def resume(
        self,
        *,
        draws: int | None = None,
        until_ess: float | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "Fit":
        """A new fit that finishes this one, or extends each chain to `draws` in all."""
        folder = Folder()
        self._run.copy(folder.path, False)
        try:
            summary = _resumed(folder.path, draws, until_ess, time_limit, threads, progress)
        except KeyboardInterrupt as interrupt:
            _salvage(interrupt, folder)
            raise
        warn_unless_sound(summary.verdict)
        return Fit(folder, summary)

    def report(self, path: str | os.PathLike[str], *names: str, force: bool = False) -> None:
        """Writes one HTML page of plots. Only with `force` does it replace another kind of file."""
        _native.report(self._run, path, list(names) or None, force)

    def evidence(
        self, *, method: Literal["bridge", "importance"] = "bridge", seed: int | None = None
    ) -> Evidence:
        """The log normalising constant, estimated from these draws, by default with their seed."""
        request = encoded({"method": method, "seed": seed})
        evidence = Evidence(*_native.evidence_of_run(self._run, request).report())
        warn_unless_sound(evidence)
        return evidence

    def loo(
        self,
        *,
        program: "Program | None" = None,
        executor: Executor | None = None,
        progress: bool | None = None,
        **options: "Unpack[LooOptions]",
    ) -> Loo:
        """How well the model predicts each observation from the others, as `hmcc loo` says.

        `program` is an edited one with the same density, whose `log_lik` gives the terms. On an
        `executor` each refit is a task, and the result is the same.
        """
        fits, source = {"this fit": self}, _edited(program)
        loo = Loo(*cross_validate(fits, False, source, executor, progress, options))
        warn_unless_sound(loo)
        return loo

    def sensitivity(self, *names: str, priors: str | Sequence[str] = ()) -> Sensitivity:
        """Whether the prior does the work or conflicts with the data, as `hmcc sensitivity` says.

        It examines the variables named, or else the parameters. `priors` names the parameters whose
        priors are scaled: by default, those at the top of the hierarchy.
        """
        request = encoded({"show": names, "priors": listed(priors)})
        sensitivity = Sensitivity(*_native.sensitivity(self._run, request))
        warn_unless_sound(sensitivity)
        return sensitivity

    def log_likelihood(self) -> Array:
        """The terms that `loo` goes by, with the shape (chain, draw, observation)."""
        return np.ascontiguousarray(_arrays.block(_native.log_likelihood(self._run)))

    def predict(
        self,
        data: Data = None,
        *,
        program: "Program | None" = None,
        compute: str | Sequence[str] = (),
        expected: bool = False,
        new_groups: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        seed: int | None = None,
        **options: "Unpack[TableOptions]",
    ) -> Prediction:
        """Generated quantities and replicated outcomes at each draw, as `hmcc predict` gives them.

        New `data` need no outcomes, and are coded as the fit's were. They may have new groups of
        the ints in `new_groups`. `program` is an edited one with the same density, and `compute`
        adds quantities such as "gap = beta[2] - beta[1]". With `expected`, the outcomes' columns
        are their expected values.
        """
        if data is None and options:
            require_known(options, TableOptions)
            raise SettingError(f"`{next(iter(options))}` says how to read new data; there is none")
        edited, given = _edited(program), None
        if data is not None:
            source = edited or self._inputs.source
            given = _data.sources(source, data, options, self._inputs.headings)
        names = {"keep": listed(keep), "compute": listed(compute), "new_groups": listed(new_groups)}
        request = encoded({**names, "expected": bool(expected), "seed": seed})
        prediction = self._predicted(request, given, edited)
        warn_unless_sound(prediction, "\n".join(prediction.details["notes"]))
        return prediction

    def _predicted(
        self,
        request: dict[str, str],
        data: _native.DataSources | None = None,
        program: _native.Source | None = None,
    ) -> Prediction:
        report, read = _native.predict(self._run, data, program, request)
        return Prediction(*report, _arrays.block(read), read["names"])

    def to_arviz(self, *, log_likelihood: bool = True, predictive: bool = True) -> Any:
        """The draws with their labels, statistics, observed data, pointwise log likelihood and
        replicated outcomes.

        If the model's observations cannot be taken apart, a warning says why they are left out.
        """
        statistics = _arviz.statistics(self.stats)
        groups = {"posterior": self.draws, "sample_stats": statistics}
        if self._run.prior_only:
            groups = {"prior": self.draws, "sample_stats_prior": statistics}
        observed = []
        with suppress(Error):
            observed = _native.observed(self._run)
        groups["observed_data"] = _arviz.observed(observed)
        if log_likelihood and not self._run.prior_only:
            try:
                groups["log_likelihood"] = _arviz.terms(_native.log_likelihood(self._run), observed)
            except Error as why:
                warnings.warn(f"there is no log_likelihood group: {why}", stacklevel=2)
        if predictive and observed:
            group = "prior_predictive" if self._run.prior_only else "posterior_predictive"
            try:
                request = encoded({"keep": [one["name"] for one in observed]})
                groups[group] = self._predicted(request).draws
            except Error as why:
                warnings.warn(f"there is no {group} group: {why}", stacklevel=2)
        return _arviz.convert(groups, self._inputs.labels)

    @cached_property
    def _inputs(self) -> _native.Inputs:
        return self._run.inputs()

    @cached_property
    def _variables(self) -> dict[str, _arrays.Variable]:
        return _arrays.variables(self._inputs.source, (one[:3] for one in self._run.layout()))

    def _read(self, names: Sequence[str]) -> dict[str, Array]:
        unread = [one for name, one in self._variables.items() if name in names]
        if unread := [one for one in unread if one.name not in self._arrays]:
            read = self._run.columns([one.name for one in unread])
            found: dict[str, dict[str, Array]] = {one.name: {} for one in unread}
            for name, array in _arrays.named(_arrays.block(read), read["names"], unread).items():
                found[name.partition(".")[0]][name] = _frozen(array)
            self._arrays.update(found)
        return {name: array for one in names for name, array in self._arrays[one].items()}


def _edited(program: "Program | None") -> _native.Source | None:
    from ._model import check

    return None if program is None else check(program)


def _frozen(array: Array) -> Array:
    """Each array is read once and shared, so no caller may change it."""
    array.flags.writeable = False
    return array


def load(*folders: str | os.PathLike[str]) -> Fit:
    """Reads a run folder, or those of a job array as one fit, and warns as `Model.sample` does.

    The fit has its own copy, so later changes to the folders do not reach it.
    """
    fit = _copied(folders)
    warn_unless_sound(fit.verdict)
    return fit


def resume(
    folder: str | os.PathLike[str],
    *,
    draws: int | None = None,
    until_ess: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Finishes or extends the run in a folder, as `hmcc resume` does, and loads it."""
    place = Path(folder).absolute()
    fit = _copied([place], _resumed(place, draws, until_ess, time_limit, threads, progress))
    warn_unless_sound(fit.verdict)
    return fit


def _resumed(
    folder: Path,
    draws: int | None,
    until_ess: float | None,
    time_limit: float | None,
    threads: int | None,
    progress: bool | None,
) -> Summary:
    request = {"draws": draws, "until_ess": until_ess, "time_limit": time_limit, "threads": threads}
    with bar(progress) as watcher:
        return Summary.of(_native.resume(folder, encoded(request), watcher))


def _copied(folders: Iterable[str | os.PathLike[str]], summary: Summary | None = None) -> Fit:
    run, folder = _native.Run(list(folders)), Folder()
    # A fault in the original is reported with its own path.
    summary = summary or Summary.of(run.summary(None))
    run.copy(folder.path, False)
    return Fit(folder, summary)


def run_together(
    job: Job, output: str | os.PathLike[str] | None, force: bool, progress: bool | None
) -> Fit:
    folder = Folder()
    place = folder.path if output is None else Path(output).absolute()
    try:
        with bar(progress) as watcher:
            summary = job.run(place, watcher, force)
    except KeyboardInterrupt as interrupt:
        _salvage(interrupt, folder)
        raise
    return Fit(folder, summary) if output is None else _copied([place], summary)


def run_apart(jobs: Sequence[Job], executor: Executor | None, progress: bool | None) -> Fit:
    folder = Folder()

    def take(number: int, result: Callable[[], tuple[Files, Summary]]) -> None:
        folder.add(result()[0], f"chain-{number}")

    threads = jobs[0].settings.get("threads") or _native.cores()
    try:
        spread(dict(enumerate(jobs, 1)), executor, threads, progress, "chain", take)
    except KeyboardInterrupt as interrupt:
        _salvage(interrupt, folder)
        raise
    return Fit(folder)


def _salvage(interrupt: KeyboardInterrupt, folder: Folder) -> None:
    vars(interrupt)["fit"] = None
    with suppress(Error, OSError):
        vars(interrupt)["fit"] = Fit(folder)
