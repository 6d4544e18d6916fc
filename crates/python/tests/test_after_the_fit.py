"""Formulas, new questions of a fit's draws, and refits."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import hmcc
import numpy as np
import pandas as pd
import pytest
from programs import DATA, MEAN, Y

LINE = """
data { int N, K; matrix[N, K] X; vector[N] y; }
parameters { vector[K] beta; }
model { beta ~ normal(0, 100); y ~ normal(X * beta, 1); }
"""


def log_normal(x, mean, variance):
    return -((x - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


@pytest.mark.parametrize("form", [pd.DataFrame, dict])
def test_a_formula_keeps_its_levels_and_centres(form):
    table = {"age": [20, 30, 40], "sex": ["M", "F", "M"], "y": [1.0, 2.0, 4.0]}
    model = hmcc.Model(LINE, form(table), columns={"X": "~ scale(age) + sex"})
    assert np.array_equal(model.data["X"], [[1, -1, 1], [1, 0, 0], [1, 1, 1]])
    fit = model.sample(seed=1)
    assert fit.labels["beta"] == [["(Intercept)", "scale(age)", "sexM"]]
    new = fit.predict(form({"age": [50], "sex": ["M"]}), expected=True)
    assert np.allclose(new["y"][..., 0], fit["beta"] @ [1, 2, 1])
    assert new.elpd is None


def test_an_edited_program_and_a_score():
    fit = hmcc.Model(MEAN, DATA).sample(seed=1)
    edited = MEAN + "generated quantities { real twice = 2 * mu; }"
    assert np.array_equal(fit.predict(program=edited)["twice"], 2 * fit["mu"])
    with pytest.raises(hmcc.Error, match="not of this program"):
        fit.predict(program=edited.replace("normal(0, 1)", "normal(0, 2)"))
    scored = fit.predict({"N": 1, "y": [2.0]})
    assert scored.elpd == pytest.approx(log_normal(2, 1, 1 + 1 / 8), abs=0.03)


def test_refits_are_the_same_on_an_executor():
    fit = hmcc.Model(MEAN, DATA).sample(seed=1)
    here = fit.loo(folds=7)
    assert here.pointwise == pytest.approx(log_normal(Y, (Y.sum() - Y) / 7, 1 + 1 / 7), abs=0.05)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        assert fit.loo(folds=7, executor=executor).details == here.details


def test_a_small_budget_and_a_conflict_warn():
    fit = hmcc.Model(MEAN, {"N": 3, "y": [0, 0, 30]}).sample(seed=1)
    with pytest.warns(hmcc.UntrustedWarning, match="refits="):
        fit.loo(refits=0)
    with pytest.warns(hmcc.CautionWarning, match="conflict"):
        assert fit.sensitivity().conflicts == ["mu"]
