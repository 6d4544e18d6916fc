"""Runs each model from several seeds, and fails if a sound verdict stands over wrong draws."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .case import Case
from .cases import CASES
from .judge import LIMIT, events, run, worst_error

parser = argparse.ArgumentParser(prog="exact", description=__doc__)
parser.add_argument("hmcc", help="the binary")
parser.add_argument("names", nargs="*", help="only these models")
parser.add_argument("--seeds", type=int, default=20)
parser.add_argument("--first-seed", type=int, default=1)
parser.add_argument("--keep", type=Path, help="a folder in which to leave the programs and data")
options = parser.parse_args()
if unknown := set(options.names) - set(CASES):
    parser.error(f"there is no model {', '.join(sorted(unknown))}")


def judge(case: Case, folder: Path) -> Counter[str]:
    """Prints a line for the model, and one for each error that its verdict did not rule out."""
    program, exact = case.prepare(folder)
    command, asked = [options.hmcc, "run", str(program), *case.options], events(exact)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = [run(command, seed, asked) for seed in seeds]
    counts: Counter[str] = Counter()
    lines = []
    for one in runs:
        error, words = worst_error([one], asked)
        right = error < LIMIT
        counts[one.trust if one.trust != "sound" else "right" if right else "wrong"] += 1
        if not right and one.trust != "untrusted":
            lines.append(f"seed {one.seed}, {one.trust}: {words} ({error:.1f} standard errors)")
    if sound := [one for one in runs if one.trust == "sound"]:
        error, words = worst_error(sound, asked)
        if not error < LIMIT:
            counts["biased"] += 1
            lines.append(f"the sound runs together: {words} ({error:.1f} standard errors)")
    checks = Counter(check for one in runs for check in set(one.checks))
    print(
        f"{case.name:24}",
        *(f"{counts[outcome]:9}" for outcome in OUTCOMES),
        " " + ", ".join(f"{check} {count}" for check, count in checks.most_common()),
        *(f"\n    {line}" for line in lines),
        flush=True,
    )
    return counts


OUTCOMES = ["right", "caution", "untrusted", "wrong"]
print(" " * 24, *(f"{outcome:>9}" for outcome in OUTCOMES), " findings")
with tempfile.TemporaryDirectory() as scratch:
    folder = options.keep or Path(scratch)
    folder.mkdir(parents=True, exist_ok=True)
    total = sum((judge(CASES[name], folder) for name in options.names or CASES), Counter[str]())
print(
    f"\nRuns: {total['right']} right, {total['caution']} with a caution, {total['untrusted']} not "
    f"trusted, {total['wrong']} silently wrong. Models with a bias: {total['biased']}."
)
sys.exit(1 if total["wrong"] or total["biased"] else 0)
