"""Prints the results of docs/calibration.md, and fails on any sign of bias."""

import argparse
import sys

import numpy as np

from .models import MODELS
from .ranks import calibrate
from .uniformity import adjusted, p_value

parser = argparse.ArgumentParser(prog="calibration", description=__doc__)
parser.add_argument("hmcc", help="the binary")
parser.add_argument("names", nargs="*", help="only these models")
parser.add_argument("--data-sets", type=int, default=1000)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
if unknown := set(options.names) - {model.name for model in MODELS}:
    parser.error(f"there is no model {', '.join(sorted(unknown))}")

HEADINGS = ["model", "ranked", "least p", "p of `lp__`", "least ESS"]
HEADINGS += ["centred", "jumped", "tempered", "refined", "diverged", "exit 3"]
print(f"Each model has {options.data_sets:,} data sets, from seed {options.seed}.\n")
print("|", " | ".join(HEADINGS), "|")
print("| --- " * len(HEADINGS) + "|")
p_values: list[float] = []
density_error, idle = 0.0, []
for model in MODELS:
    if options.names and model.name not in options.names:
        continue
    result = calibrate(options.hmcc, model, options.data_sets, options.seed)
    own = {column: p_value(ranks) for column, ranks in result.ranks.items()}
    worst = min(own, key=lambda column: own[column])
    print(
        f"| {model.name} | {len(own)} | {own[worst]:.3f} (`{worst}`) | {own['lp__']:.2f} "
        f"| {np.quantile(result.ess, 0.01):,.0f} | {result.centred:,} | {result.jumped:,} "
        f"| {result.moves['ladder']:,} | {np.mean(result.refined):.2%} | {result.diverged} "
        f"| {result.untrusted} |",
        flush=True,
    )
    p_values += own.values()
    density_error = float(np.maximum(density_error, result.density_error))
    if not result.exercises(model.exercises):
        idle.append(f"{model.name} did not show `{model.exercises}`")

print(f"\nAdjusted for {len(p_values)} quantities, p is {adjusted(p_values):.2g}.")
print(f"`lp__` differs from SciPy's log density by at most {density_error:.1g}.", *idle, sep="\n")
sys.exit(0 if adjusted(p_values) > 0.01 and density_error < 1e-6 and not idle else 1)
