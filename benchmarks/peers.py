"""Measures the peers, each in a process of its own and without the time of its imports.

All take their gradients from stanli, so none waits for a C++ compiler. stanli runs in its fast
mode, except under nutpie, whose way in has only the default mode.
"""

import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import nutpie
import stanli
from nutpie.compile_stan import CompiledStanModel

from .cases import Case
from .figures import CHAINS, Fit, Gradient, NoAnswer, Settings, least_ess
from .simulate import Array

T = TypeVar("T")

DRAWS = 1000
# Called from Python, each gradient would pay a microsecond that stanli does not owe.
LOOP = """
typedef int (*gradient)(void *, const double *, double *, double *);
void repeat(gradient f, void *model, double *points, long count, long size, double *out, long n) {
  double lp;
  for (long i = 0; i < n; i++) f(model, points + i % count * size, &lp, out);
}
"""


def apart(work: Callable[[], T]) -> T:
    """Does `work` in a new process, whose output goes to standard error."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=os.dup2, initargs=(2, 1)) as process:
        try:
            return process.submit(work).result()
        except BrokenExecutor:
            raise NoAnswer("it ran out of time, or crashed") from None
        except Exception as error:
            raise NoAnswer(f"the peer failed: {' '.join(str(error).split()):.200}") from None


def _model(case: Case) -> Any:
    return stanli.Model(stan_code=case.model.read_text(), data=str(case.data), fast_math=True)


def gradient(case: Case, points: Array) -> Gradient:
    with tempfile.TemporaryDirectory() as scratch:
        library = str(Path(scratch, "repeat.so"))
        compiler = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(compiler, input=LOOP, text=True, check=True)
        repeat = ctypes.CDLL(library).repeat
    pointer, count = ctypes.c_void_p, ctypes.c_long
    repeat.argtypes = [pointer, pointer, pointer, count, count, pointer, count]

    start = time.perf_counter()
    model = _model(case)
    compile_seconds = time.perf_counter() - start
    function, out = ctypes.cast(stanli._lib.stanli_grad, pointer), points[0].copy()

    def seconds_each(calls: int) -> float:
        start = time.perf_counter()
        repeat(function, model._m, points.ctypes.data, *points.shape, out.ctypes.data, calls)
        return (time.perf_counter() - start) / calls

    # This checks the points' size, which the loop cannot.
    values = model.log_prob_grad(points[0])[1].tolist()
    calls = len(points) * int(0.02 / len(points) / seconds_each(2 * len(points)) + 1)
    return Gradient(min(seconds_each(calls) for _ in range(5)), compile_seconds, values)


def _stan(metric: str, case: Case, names: list[str], settings: Settings) -> tuple[list[Array], int]:
    fit = _model(case).sample(
        chains=CHAINS,
        samples=DRAWS,
        seed=settings.seed,
        parallel_chains=settings.threads,
        metric=metric,
        refresh=0,
        save_warmup=True,
    )
    return [fit.draws(name)[:, -DRAWS:] for name in names], int(fit["n_leapfrog__"].sum())


def _nutpie(
    low_rank: bool, case: Case, names: list[str], settings: Settings
) -> tuple[list[Array], int]:
    data = json.loads(case.data.read_text())
    program = stanli.stan_to_mir(case.model.read_text())
    data["__stanli"] = {"build_id": stanli.build_id(), "mir": program, "name": "model"}
    library = nutpie._lib.StanLibrary(str(stanli._runtime_lib_path()))
    model = CompiledStanModel(code="", library=library, dims={}, _coords={}, model=None, data=None)
    trace = nutpie.sample(
        model.with_data(**data),
        chains=CHAINS,
        draws=DRAWS,
        seed=settings.seed,
        cores=settings.threads,
        low_rank_modified_mass_matrix=low_rank,
        progress_bar=False,
    )
    steps = trace.sample_stats.n_steps.sum() + trace.warmup_sample_stats.n_steps.sum()
    return [trace.posterior[name].values for name in names], int(steps)


SAMPLERS = {
    "stan": partial(_stan, "diag_e"),
    "stan-dense": partial(_stan, "dense_e"),
    "nutpie": partial(_nutpie, False),
    "nutpie-low-rank": partial(_nutpie, True),
}


def fit(sampler: str, case: Case, names: list[str], settings: Settings) -> Fit:
    """The process ends if the sampler runs out of time. `names` are the model's parameters."""
    signal.alarm(settings.seconds)
    start = time.perf_counter()
    draws, gradients = SAMPLERS[sampler](case, names, settings)
    seconds = time.perf_counter() - start
    signal.alarm(0)
    return Fit(seconds, gradients, least_ess(draws))
