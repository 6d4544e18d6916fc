"""A program bound to its data."""

import json
import os
from collections.abc import Mapping
from concurrent.futures import Executor
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _data, _native
from ._arrays import Array, floats
from ._data import Data, TableOptions
from ._errors import SettingError, warn_unless_sound
from ._fit import Fit, run_apart, run_together
from ._jobs import Job
from ._options import SampleOptions, encoded, seed_or_random
from ._progress import bar
from ._results import Approximation, Calibration, Evidence, Mode

if TYPE_CHECKING:
    from typing_extensions import Unpack

Program: TypeAlias = "str | os.PathLike[str] | Model"


def check(program: Program, includes: Mapping[str, str] | None = None) -> _native.Source:
    if isinstance(program, Model):
        return program._inputs.source
    if _is_text(program):
        return _native.Source("model.hmc", str(program), dict(includes or {}))
    if includes is not None:
        raise SettingError("a file's includes are read from beside it, so it takes no `includes`")
    return _native.Source.read(program)


def _is_text(program: Program) -> bool:
    return isinstance(program, str) and ("{" in program or "\n" in program)


class Model:
    """A program, checked and compiled with its data. It pickles, and threads may share it.

    `program` is source text, a path, or another model whose program is wanted with new data.
    `data` is a dict, a pandas or Polars frame, the path of a JSON or CSV file, or a list of those.
    A program's file takes `MODEL.data.json` and `MODEL.data.csv` from beside it by default.
    `includes` has the text of each file that source text includes. `columns`, `levels`, `keys` and
    `drop_incomplete` say how tables are read, as the command's options do, and `impute` makes a
    parameter of each missing value. `step_limit` allows a program more steps than the usual
    3,000,000,000, as for a long `transformed data`.
    """

    def __init__(
        self,
        program: Program,
        data: Data = None,
        *,
        includes: Mapping[str, str] | None = None,
        step_limit: int | None = None,
        **options: "Unpack[TableOptions]",
    ) -> None:
        source = check(program, includes)
        if step_limit is not None:
            if not (isinstance(step_limit, Real) and 1 <= float(step_limit) < 2**64):
                raise SettingError(f"`step_limit` must be from 1 to 2**64 - 1, not {step_limit!r}")
            source = source.with_step_limit(int(step_limit))
        wants_data = any(one.block == "data" for one in source.declared())
        if data is None and wants_data and not (isinstance(program, Model) or _is_text(program)):
            beside = (Path(program).with_suffix(end) for end in (".data.json", ".data.csv"))
            data = list(filter(Path.exists, beside))
        self._inputs = _native.Inputs.bind(source, _data.sources(source, data, options))
        self._density = self._inputs.compile()

    @classmethod
    def _of(cls, inputs: _native.Inputs) -> "Model":
        """A model that is compiled only if it is evaluated."""
        model = cls.__new__(cls)
        model._inputs = inputs
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._of, (self._inputs,)

    def __repr__(self) -> str:
        heading = f"<hmcc.Model {self._inputs.source.name}, dimension {self.dimension}>"
        return "\n".join([heading, *self.notes])

    @cached_property
    def _density(self) -> _native.Density:
        return self._inputs.compile()

    @cached_property
    def _variables(self) -> dict[str, _arrays.Variable]:
        return _arrays.variables(self._inputs.source, self._density.layout())

    @cached_property
    def _parameters(self) -> list[str]:
        """The declared parameters, and then the data that have missing cells."""
        blocks = {one.name: one.block for one in self._inputs.source.declared()}
        return [name for name in self._variables if blocks[name] in ("parameters", "data")]

    @property
    def source(self) -> str:
        """The program's text."""
        return self._inputs.source.text

    @property
    def data(self) -> dict[str, Any]:
        """The data as the program reads it, in Stan's JSON layout, with labels as their codes."""
        return dict(json.loads(self._inputs.data()))

    @property
    def notes(self) -> list[str]:
        """How the data was read: the coding of labels, and any rows that were dropped."""
        return self._inputs.notes

    def lint(self) -> list[str]:
        """Cautions about what is valid but probably a mistake."""
        return self._inputs.source.lint()

    def sample(
        self,
        *,
        seed: int | None = None,
        executor: Executor | None = None,
        apart: bool = False,
        chain: int | None = None,
        output: str | os.PathLike[str] | None = None,
        force: bool = False,
        progress: bool | None = None,
        **options: "Unpack[SampleOptions]",
    ) -> Fit:
        """Draws from the posterior, and warns unless the verdict is sound.

        `options` are those of `hmcc run`, such as `chains`, `draws` and `target_accept`; see
        `SampleOptions`. The seed is random by default.

        Chains share what they learn in warmup, unless they run `apart`. On an `executor` each is a
        task, so they do run apart, and give the draws of `apart=True`. `chain=K` runs only chain K
        of those, as one job of an array.

        `output` is a folder for the run as it goes, and `force` replaces a run that is there.
        `progress` shows a bar: by default, in a terminal or a notebook. After Ctrl-C the
        `KeyboardInterrupt` has any draws so far as its `fit`, unless they are in `output`.
        """
        job = Job.new(self._inputs, seed_or_random(seed), options)
        if chain is not None:
            if seed is None:
                raise SettingError("`chain` needs the seed that the array's jobs have in common")
            job = job.chain(chain)
        if not apart and executor is None:
            fit = run_together(job, output, force, progress)
        elif output is not None:
            raise SettingError("chains that run apart have no `output`; save the fit instead")
        else:
            fit = run_apart(job.apart() if chain is None else [job], executor, progress)
        warn_unless_sound(fit.verdict)
        return fit

    def optimize(
        self,
        *,
        seed: int | None = None,
        jacobian: bool = False,
        starts: int | None = None,
        init: Mapping[str, Any] | None = None,
    ) -> Mode:
        """The mode, with Laplace standard errors, as `hmcc optimize` finds it."""
        values = None if init is None else _data.parameters(self._inputs.source, init)
        request = encoded({"seed": seed, "jacobian": bool(jacobian), "starts": starts})
        report = _native.optimize(self._inputs, request, values)
        mode = Mode(*report, self._columns, self._variables)
        warn_unless_sound(mode)
        return mode

    def pathfinder(
        self,
        *,
        draws: int | None = None,
        seed: int | None = None,
        starts: int | None = None,
        init: Mapping[str, Any] | None = None,
    ) -> Approximation:
        """Quick, approximate draws, as `hmcc pathfinder` makes them. Each start gives one path."""
        found = self._approximate(False, {"draws": draws, "seed": seed, "starts": starts}, init)
        warn_unless_sound(found)
        return found

    def laplace(
        self,
        *,
        draws: int | None = None,
        seed: int | None = None,
        starts: int | None = None,
        init: Mapping[str, Any] | None = None,
    ) -> Approximation:
        """Likewise from the normal at the mode, as `hmcc laplace` makes them."""
        found = self._approximate(True, {"draws": draws, "seed": seed, "starts": starts}, init)
        warn_unless_sound(found)
        return found

    def _approximate(
        self, laplace: bool, options: Mapping[str, Any], init: Mapping[str, Any] | None
    ) -> Approximation:
        values = None if init is None else _data.parameters(self._inputs.source, init)
        report, names, rows = _native.approximate(self._inputs, laplace, encoded(options), values)
        if names != self._columns:
            raise SettingError("the sizes that `transformed data` draws at random must be data")
        table = floats(rows).reshape(-1, len(names))
        return Approximation(*report, table, names, list(self._variables.values()))

    def evidence(
        self,
        *,
        method: Literal["bridge", "importance", "uniform"] = "bridge",
        box: tuple[float, float] | None = None,
        draws: int | None = None,
        seed: int | None = None,
    ) -> Evidence:
        """The log normalising constant, as `hmcc evidence` estimates it."""
        request = encoded({"method": method, "box": box, "draws": draws, "seed": seed})
        evidence = Evidence(*_native.evidence(self._inputs, request).report())
        warn_unless_sound(evidence)
        return evidence

    def calibrate(
        self,
        *,
        simulations: int | None = None,
        chains: int | None = None,
        draws: int | None = None,
        target_accept: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Calibration:
        """Whether the model recovers the parameters of data that it simulates: `hmcc calibrate`."""
        sampling = {"chains": chains, "draws": draws, "target_accept": target_accept}
        request = encoded(
            {**sampling, "simulations": simulations, "seed": seed, "threads": threads}
        )
        with bar(progress, "fit") as watcher:
            calibration = Calibration(*_native.calibrate(self._inputs, request, watcher))
        warn_unless_sound(calibration)
        return calibration

    @property
    def dimension(self) -> int:
        """How many unconstrained coordinates a point has."""
        return self._density.dimension

    @property
    def coordinates(self) -> list[str]:
        """The parameter, or its element, that each coordinate belongs to."""
        return self._density.coordinate_names()

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each parameter, transformed parameter and generated quantity."""
        return {name: tuple(one.dims) for name, one in self._variables.items()}

    def log_density(self, point: ArrayLike) -> float:
        """With constants and Jacobian, at an unconstrained point; -inf if the model rejects it."""
        return self.log_density_and_gradient(point)[0]

    def log_density_and_gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        """As `log_density`, with its gradient, which is zero at a rejected point."""
        value, gradient = self._density.log_density(self._point(point))
        return value, floats(gradient)

    def diagnose(self, point: ArrayLike) -> str | None:
        """Why a point has no finite log density and gradient, with the source line."""
        return self._density.diagnose(self._point(point))

    def hessian(self, point: ArrayLike) -> NDArray[np.float64]:
        """The log density's second derivatives. A rejected point is a `ModelError`."""
        hessian = floats(self._density.hessian(self._point(point)))
        return hessian.reshape(self.dimension, self.dimension)

    def hessian_vector(self, point: ArrayLike, direction: ArrayLike) -> NDArray[np.float64]:
        """The Hessian times a direction, without forming the Hessian."""
        return floats(self._density.hessian_vector(self._point(point), self._point(direction)))

    def constrain(self, point: ArrayLike) -> dict[str, Array]:
        """The parameters' values at an unconstrained point."""
        row = floats(self._density.constrain(self._point(point)))
        return _arrays.named(row, self._columns, map(self._variables.__getitem__, self._parameters))

    def unconstrain(self, values: Mapping[str, Any]) -> NDArray[np.float64]:
        """The point at which the parameters have these values. Ints have no coordinates."""
        reals = [name for name in self._parameters if not self._variables[name].integer]
        given = _data.parameters(self._inputs.source, values, self._parameters)
        if missing := [name for name in reals if name not in values]:
            raise SettingError(f"there is no value for {', '.join(missing)}")
        return floats(self._density.unconstrain(given))

    def outputs(self, point: ArrayLike, seed: int | None = None) -> dict[str, Array]:
        """The parameters, transformed parameters and generated quantities at a point."""
        row = floats(self._density.outputs(self._point(point), seed_or_random(seed)))
        return _arrays.named(row, self._columns, self._variables.values())

    @cached_property
    def _columns(self) -> list[str]:
        return self._density.columns()

    def _point(self, point: ArrayLike) -> bytes:
        array = np.asarray(point)
        if array.shape != (self.dimension,) or array.dtype.kind not in "biuf":
            found = f"{array.dtype} of shape {array.shape}"
            raise SettingError(f"a point is real, of shape ({self.dimension},); this is {found}")
        return array.astype(np.float64, copy=False).tobytes()
