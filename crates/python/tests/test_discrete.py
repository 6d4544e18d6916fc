"""Ints that are summed out, and missing values that are imputed."""

import math
import pickle

import hmcc
import numpy as np
import pandas as pd
import polars as pl
import pytest

SHIFTED = """
data { real y; }
parameters { int<lower=0, upper=1> k; real<lower=0> sigma; }
model { k ~ bernoulli(0.25); sigma ~ lognormal(0, 0.01); y ~ normal(k, sigma); }
"""
MEAN = """
data { int N; vector[N] y; }
parameters { real mu; }
model { mu ~ std_normal(); y ~ normal(mu, 1); }
"""


def assert_mean(row, exact):
    assert abs(row.mean - exact) < 4.5 * row.mcse


def test_an_int_has_draws_and_probabilities_but_no_coordinate():
    model = hmcc.Model(SHIFTED, {"y": 0.5})
    assert model.coordinates == ["sigma"]
    assert model.unconstrain({"sigma": math.e}) == pytest.approx([1])
    assert model.constrain([1])["sigma"] == pytest.approx(math.e)
    assert model.optimize(seed=1)["sigma"] == pytest.approx(1, abs=0.001)

    fit = model.sample(seed=1)
    row = fit.summary()["k"]
    assert_mean(row, 0.25)
    assert fit["k"].dtype.kind == "i"
    assert row.probabilities == pytest.approx({0: 1 - row.mean, 1: row.mean})
    assert "probabilities" not in fit.summary().to_pandas()
    assert fit.to_arviz(log_likelihood=False).posterior["k"].shape == (4, 1000)


@pytest.mark.parametrize(
    "data",
    [
        {"N": 3, "y": [1, None, 2]},
        {"N": 3, "y": np.array([1, np.nan, 2])},
        {"N": 3, "y": np.ma.array([1, 7, 2], mask=[0, 1, 0])},
        {"N": 3, "y": pd.Series([1, None, 2], dtype="Int64")},
        pd.DataFrame({"y": [1, None, 2]}),
        pl.DataFrame({"y": [1, None, 2]}),
    ],
)
def test_each_kind_of_gap_is_imputed(data):
    model = pickle.loads(pickle.dumps(hmcc.Model(MEAN, data, impute=True)))
    assert model.coordinates == ["mu", "y[2]"]
    squares = 0.5**2 + (1 - 0.5) ** 2 + (3 - 0.5) ** 2 + (2 - 0.5) ** 2
    assert model.log_density([0.5, 3]) == pytest.approx(-squares / 2 - 2 * math.log(math.tau))


def test_a_fit_has_the_missing_cells_alone():
    data = pd.DataFrame({"y": [1, None, 2]})
    with pytest.raises(hmcc.Error, match="impute=True"):
        hmcc.Model(MEAN, data)
    model = hmcc.Model(MEAN, data, impute=True)
    assert model.unconstrain(model.constrain([0.5, 3])) == pytest.approx([0.5, 3])

    fit = model.sample(seed=1)
    assert fit["y"].shape == (4, 1000, 1)
    assert_mean(fit.summary()["y[2]"], 1)
    assert fit.log_likelihood().shape[-1] == 2
    assert fit.to_arviz().posterior["y"].shape == (4, 1000, 1)
