"""Programs with exact answers."""

from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).resolve().parents[3]
SCHOOLS = REPOSITORY / "examples/eight_schools.hmc"

# The posterior is normal, with mean sum(y) / (N + 1) and variance 1 / (N + 1).
MEAN = """
data { int N; vector[N] y; }
parameters { real mu; }
model { mu ~ normal(0, 1); y ~ normal(mu, 1); }
"""
Y = np.array([0.5, 1.5, 2.5, 1.0, 0.0, 2.0, 0.5])
DATA = {"N": len(Y), "y": Y}

# Each effect's posterior mean is its group's sum over one more than its count.
GROUPS = """
data { int N, J; array[N] int<lower=1, upper=J> site; vector[N] y; }
parameters { vector[J] effect; }
model { effect ~ normal(0, 1); y ~ normal(effect[site], 1); }
"""


def assert_same_draws(one, other):
    for ours, theirs in [(one.draws, other.draws), (one.stats, other.stats)]:
        assert ours and list(ours) == list(theirs)
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
