"""Compares hmcc with stanli and nutpie, and prints a Markdown table with its means."""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from . import cases, peers, product
from .cases import Case
from .figures import Fit, NoAnswer, Settings

SETS = {"simulated": cases.simulated, "brms": cases.brms, "examples": cases.examples}
# Below this an estimate of the ESS means little.
LEAST_ESS = 100

Row = dict[str, str | float]
"""A model's cells by their headings. The floats are ratios, which are above 1 where hmcc wins."""


def gradients(options: argparse.Namespace, case: Case) -> Row:
    shape = (3, product.dimension(options.hmcc, case))
    points = np.random.default_rng(options.seed).uniform(-0.3, 0.3, shape)
    ours = product.gradient(options.hmcc, case, points)
    theirs = peers.apart(partial(peers.gradient, case, points))
    # stanli's fast mode is approximate, so this shows only that both compute the same thing.
    if not np.allclose(ours.values, theirs.values, atol=1e-3 * np.abs(theirs.values).max()):
        raise NoAnswer("the gradients differ")
    return {
        "gradient, µs": f"{1e6 * ours.seconds:,.2f}",
        "times stanli": theirs.seconds / ours.seconds,
        "compiling, ms": f"{1e3 * ours.compile_seconds:,.0f}",
        "stanli's, ms": f"{1e3 * theirs.compile_seconds:,.0f}",
        "compiling, times stanli": theirs.compile_seconds / ours.compile_seconds,
    }


def sampling(options: argparse.Namespace, case: Case) -> Row:
    settings = Settings(options.seed, options.threads, options.seconds)
    ours, verdict, names = product.fit(options.hmcc, case, settings)
    fits: dict[str, Fit] = {}
    for sampler in options.samplers:
        try:
            fit = peers.apart(partial(peers.fit, sampler, case, names, settings))
            print(f"{case.name}, {sampler}: {fit}", file=sys.stderr)
            fits |= {sampler: fit} if fit.ess >= LEAST_ESS else {}
        except NoAnswer as why:
            print(f"{case.name}, {sampler}: {why}", file=sys.stderr)
    fastest = max(fits, key=lambda sampler: fits[sampler].ess_per_second, default=None)
    best = max((fit.ess_per_gradient for fit in fits.values()), default=None)
    return {
        "seconds": f"{ours.seconds:.2f}",
        "ESS": f"{ours.ess:,.0f}",
        "verdict": verdict,
        "fastest peer": fastest or "none",
        "ESS a second, times the fastest": ours.ess_per_second / fits[fastest].ess_per_second
        if fastest
        else "",
        "ESS a gradient, times the best": ours.ess_per_gradient / best if best else "",
    }


def table(models: list[Case], measure: Callable[[Case], Row]) -> None:
    def line(*cells: str | float) -> None:
        texts = [cell if isinstance(cell, str) else f"{cell:,.2f}" for cell in cells]
        print("|", " | ".join(texts), "|", flush=True)

    rows: list[Row] = []
    notes = []
    for case in models:
        try:
            row = measure(case)
        except NoAnswer as why:
            notes.append(f"- {case.name} is left out: {why}")
            continue
        if not rows:
            line("model", *row)
            line("---", *["---"] * len(row))
        line(case.name, *row.values())
        rows.append(row)
    for heading in rows[0] if rows else []:
        if ratios := [cell for row in rows if isinstance(cell := row[heading], float)]:
            mean, least = statistics.geometric_mean(ratios), min(ratios)
            notes.append(f"- {heading}: mean {mean:.2f}, least {least:.2f}, models {len(ratios)}")
    print("", *notes, sep="\n")


def main() -> None:
    measures = {"gradients": gradients, "sampling": sampling}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("measure", choices=measures)
    add("sets", nargs="+", metavar="SET", help=f"{', '.join(SETS)}, or a checkout of posteriordb")
    add(
        "--only",
        nargs="+",
        default=[""],
        metavar="PART",
        help="models with one of these in their names",
    )
    add("--hmcc", type=Path, default=cases.HERE.parent / "target/release/hmcc", help="the command")
    add("--samplers", nargs="*", choices=peers.SAMPLERS, default=list(peers.SAMPLERS))
    add("--seconds", type=int, default=60, help="for each sampler on each model (default: 60)")
    add("--threads", type=int, default=2, help="for each sampler (default: 2)")
    add("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.sets:
        if name not in SETS and not Path(name, "posterior_database").is_dir():
            parser.error(f"{name} is neither a set nor a checkout of posteriordb")
    if not options.hmcc.is_file():
        parser.error(f"there is no {options.hmcc}; run `cargo build --release`")
    sets = [
        SETS[name]() if name in SETS else cases.posteriordb(Path(name)) for name in options.sets
    ]
    models = [
        case for one in sets for case in one if any(part in case.name for part in options.only)
    ]
    if not models:
        parser.error("no model of those sets has such a name")
    table(models, partial(measures[options.measure], options))


if __name__ == "__main__":
    main()
