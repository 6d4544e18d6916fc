"""Measures each method's effective draws per evaluation, on standard normals of several sizes.

It prints the table of docs/tutorial.md. `hmcc` must be on the PATH. Give dimensions as arguments
to measure only those. The figures are ratios of counts, so the machine does not matter.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MODEL = Path(__file__).with_name("normal.hmc")
MOST_RIEMANNIAN_DIMENSIONS = 100
UNTRUSTED = 3


def hmcc(command: str, dimension: int, flags: str) -> Any:
    arguments = ["hmcc", command, str(MODEL.resolve()), "--set", f"D={dimension}", "--seed", "1"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*arguments, "--json", *flags.split()], cwd=folder, capture_output=True, check=False
        )
    if done.returncode not in (0, UNTRUSTED):
        sys.exit(done.stderr.decode())
    return json.loads(done.stdout)


def uniform(dimension: int) -> str:
    report = hmcc("evidence", dimension, "--method uniform --box -5 5 --draws 250000")
    effective = float(report["effective_proposals"])
    # One point always carries the weight, however far it is from the mass.
    return f"{effective / report['proposals']:.2g}" if effective > 10 else "none"


def chain(sampler: str, dimension: int) -> str:
    flags = f"--sampler {sampler}"
    if sampler == "metropolis":
        thin = max(1, dimension // 2)
        flags += f" --draws {max(1000 * thin, 10_000)} --thin {thin}"
    elif sampler == "riemannian" and dimension > MOST_RIEMANNIAN_DIMENSIONS:
        return "refused"
    elif sampler == "riemannian" and dimension > 10:
        flags += " --chains 2 --draws 100 --warmup 40"
    report = hmcc("run", dimension, flags)
    rows = [row for row in report["summary"] if row["name"].startswith("x[")]
    effective = statistics.median(min(row["ess_bulk"], row["ess_tail"]) for row in rows)
    return f"{effective / report['gradients']['sampling']:.2g}"


def main() -> None:
    dimensions = [int(argument) for argument in sys.argv[1:]] or [1, 10, 100, 1000]
    print("| method |", " | ".join(f"{dimension:,}" for dimension in dimensions), "|")
    print("| --- " * (1 + len(dimensions)) + "|")
    print("| uniform |", " | ".join(map(uniform, dimensions)), "|", flush=True)
    for sampler in ["metropolis", "hmc", "nuts", "riemannian"]:
        cells = (chain(sampler, dimension) for dimension in dimensions)
        print(f"| `{sampler}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
