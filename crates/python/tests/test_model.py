"""Densities, modes and integrals against closed forms, and errors."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import hmcc
import numpy as np
import pytest
from programs import DATA, MEAN, Y

GAMMA = "parameters { real<lower=0> x; vector[2] z; } model { x ~ gamma(3, 1); z ~ normal(x, 1); }"


def test_the_density_and_its_derivatives():
    model = hmcc.Model(GAMMA)
    assert (model.shapes, model.coordinates) == ({"x": (), "z": (2,)}, ["x", "z[1]", "z[2]"])
    point = model.unconstrain({"x": 2, "z": [1, 5]})
    np.testing.assert_allclose(point, [math.log(2), 1, 5])
    assert model.constrain(point)["x"] == pytest.approx(2)
    value, gradient = model.log_density_and_gradient(point)
    assert value == pytest.approx(2 * math.log(2) - 2 - 5 - math.log(math.tau))
    np.testing.assert_allclose(gradient, [5, 1, -3])
    hessian = np.array([[-6, 2, 2], [2, -1, 0], [2, 0, -1]])
    np.testing.assert_allclose(model.hessian(point), hessian, atol=1e-12)
    np.testing.assert_allclose(
        model.hessian_vector(point, [1, 2, 3]), hessian @ [1, 2, 3], 0, 1e-12
    )


def test_threads_share_a_model():
    model, points = hmcc.Model(MEAN, DATA), np.linspace(-3, 3, 500)[:, None]
    with ThreadPoolExecutor(4) as pool:
        slopes = [slope for _, slope in pool.map(model.log_density_and_gradient, points)]
    np.testing.assert_allclose(slopes, 8 - 8 * points, atol=1e-12)


def test_a_rejected_point_and_its_reason():
    model = hmcc.Model("parameters { real s; }\nmodel { 1 ~ normal(0, s); }")
    assert model.log_density([-1]) == -math.inf
    assert model.diagnose([1]) is None
    assert "1 ~ normal(0, s)" in model.diagnose([-1])
    with pytest.raises(hmcc.ModelError, match="model.hmc:2"):
        model.hessian([-1])


@pytest.mark.parametrize("point", [[], [1, 2], [[1]], 1, ["a"], [1j], None])
def test_a_point_of_the_wrong_shape(point):
    with pytest.raises(hmcc.SettingError, match=r"shape \(1,\)"):
        hmcc.Model(MEAN, DATA).log_density(point)


def test_errors_quote_the_source_also_after_pickling():
    with pytest.raises(hmcc.ModelError) as caught:
        hmcc.Model("model {\n#include part\n}", includes={"part": "\n\nmu ~ normal(0, 1);"})
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line) == ("part", 3)
    assert "mu ~ normal(0, 1);" in str(error) and "^^" in str(error)
    with pytest.raises(FileNotFoundError, match="absent.hmc"):
        hmcc.Model("absent.hmc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "chains"),
        ({"chains": 10**9, "apart": True}, "chains"),
        ({"draws": 0}, "draws"),
        ({"draws": -1}, "draws"),
        ({"draws": 10**15}, "draws"),
        ({"seed": 1.5}, "seed"),
        ({"target_accept": math.nan}, "target_accept"),
        ({"metric": "square"}, "metric"),
        ({"time_limit": -1}, "time_limit"),
        ({"keep": ["nu"]}, "nu"),
        ({"init": {"nu": 1}}, "nu"),
        ({"init": [{"mu": 1}] * 2, "apart": True}, "initial values"),
        ({"chain": 2}, "seed"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hmcc.SettingError, match=message):
        hmcc.Model(MEAN, DATA).sample(**options)


def test_a_time_limit_that_leaves_no_run():
    with pytest.raises(hmcc.Error, match="time limit"):
        hmcc.Model(MEAN, DATA).sample(time_limit=0)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="iter_sampling"):
        hmcc.Model(MEAN, DATA).sample(iter_sampling=10)
    with pytest.raises(TypeError, match="`sed`"):
        hmcc.Model(MEAN, DATA).sample(seed=1).predict(sed=1)


def test_messages_name_keywords_and_quote_programs_as_they_are(tmp_path):
    with pytest.warns(hmcc.UntrustedWarning, match="`draws=`"):
        fit = hmcc.Model(MEAN, DATA).sample(seed=1, draws=10)
    assert "`draws=`" in " ".join(fit.verdict.advice) and "--" not in str(fit)
    (tmp_path / "page.html").write_text("mine")
    with pytest.raises(hmcc.Error, match="`force=True`"):
        fit.report(tmp_path / "page.html")
    with pytest.raises(hmcc.ModelError, match="real x = --steps;"):
        hmcc.Model("model { real x = --steps; }")
    (tmp_path / "t.csv").write_text("a --draws b,c\n1,2\n")
    with pytest.raises(hmcc.Error, match='a --draws b(?s:.*)`columns={"y": "COLUMN"}`'):
        hmcc.Model("data { int N; vector[N] y; }", tmp_path / "t.csv")


def test_print_reaches_pythons_standard_error(capsys):
    model = hmcc.Model('transformed data { print("bound"); } model { print("traced"); }')
    model.log_density([])
    assert capsys.readouterr().err.startswith("bound\n")


def test_the_mode():
    mode = hmcc.Model(GAMMA).optimize(seed=1)
    np.testing.assert_allclose([mode["x"], *mode["z"]], [2, 2, 2], atol=1e-5)
    assert mode.standard_errors["x"] == pytest.approx(math.sqrt(2), abs=1e-4)
    assert hmcc.Model(GAMMA).optimize(seed=1, jacobian=True)["x"] == pytest.approx(3, abs=1e-5)
    with pytest.warns(hmcc.UntrustedWarning):
        hmcc.Model("parameters { real b; } model { 1 ~ bernoulli_logit(b); }").optimize(seed=1)


def exact_evidence(prior_sd):
    covariance = np.eye(len(Y)) + prior_sd**2
    return -0.5 * (np.linalg.slogdet(math.tau * covariance)[1] + Y @ np.linalg.solve(covariance, Y))


@pytest.mark.parametrize("options", [{}, {"method": "uniform", "box": np.array([-2, 4])}])
def test_the_evidence(options):
    evidence = hmcc.Model(MEAN, DATA).evidence(seed=1, **options)
    assert evidence.is_evidence and evidence.standard_error < 0.05
    assert evidence.log_evidence == pytest.approx(
        exact_evidence(1), abs=4 * evidence.standard_error
    )


def test_a_bayes_factor():
    narrow, wide, flat = (
        hmcc.Model(MEAN.replace("mu ~ normal(0, 1);", prior), DATA).sample(seed=1)
        for prior in ["mu ~ normal(0, 1);", "mu ~ normal(0, 10);", ""]
    )
    exact = exact_evidence(1) - exact_evidence(10)
    assert hmcc.bayes_factor(narrow, wide, seed=1).log_bayes_factor == pytest.approx(
        exact, abs=0.02
    )
    assert wide.evidence(seed=1).log_evidence == pytest.approx(exact_evidence(10), abs=0.02)
    with pytest.raises(hmcc.Error, match="`mu`"):
        hmcc.bayes_factor(narrow, flat)


def test_the_limit_on_steps_can_be_set_and_is_pickled():
    program = "data { int N; } transformed data { real s = 0; for (i in 1:N) s += 1.0; } " + GAMMA
    with pytest.raises(hmcc.ModelError, match="`step_limit=`"):
        hmcc.Model(program, {"N": 2_000_000_000})
    model = pickle.loads(pickle.dumps(hmcc.Model(program, {"N": 10}, step_limit=2000)))
    with pytest.raises(hmcc.ModelError, match="limit of 2000 steps"):
        hmcc.Model(model, {"N": 1000})
    with pytest.raises(hmcc.SettingError, match="step_limit"):
        hmcc.Model(GAMMA, step_limit=0)
