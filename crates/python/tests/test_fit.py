"""Draws, verdicts, folders and ArviZ."""

import gc
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import hmcc
import numpy as np
import pandas as pd
import pytest
from programs import DATA, GROUPS, MEAN, SCHOOLS, Y, assert_same_draws

LAYOUTS = pytest.mark.parametrize("apart", [False, True])


def command(*words):
    line = [Path(sys.executable).with_name("hmcc"), *map(str, words), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_posterior_and_its_summary():
    fit = hmcc.Model(MEAN, DATA).sample(seed=np.int64(1), draws=np.int32(2000))
    assert (fit["mu"].shape, fit.seed, fit.verdict.trust) == ((4, 2000), 1, "sound")
    row = fit.summary()["mu"]
    assert row.mean == pytest.approx(1, abs=4 * row.mcse) == fit["mu"].mean()
    assert row.sd == pytest.approx(8**-0.5, rel=0.05)
    assert fit.summary().to_pandas().loc["mu", "q95"] == pytest.approx(np.quantile(fit["mu"], 0.95))
    assert fit.stats["lp__"][2, 7] == pytest.approx(fit.model.log_density([fit["mu"][2, 7]]))
    with pytest.raises(ValueError, match="read-only"):
        fit["mu"][0, 0] = 0


def test_shapes_and_types_also_of_what_was_not_kept():
    source = """parameters { real x; } model { x ~ normal(0, 1); } generated quantities {
      array[2] matrix[1, 3] m = {[[1, 2, 3]] + x, [[4, 5, 6]] + x};
      int positive = x > 0; vector[0] none; tuple(real, array[2] real) t = (x, {1, 2}); }"""
    for keep in [[], ["x"]]:
        fit = hmcc.Model(source).sample(seed=1, keep=keep)
        x = fit["x"]
        expected = x[..., None, None, None] + np.arange(1, 7).reshape(2, 1, 3)
        np.testing.assert_array_equal(fit["m"], expected, strict=True)
        np.testing.assert_array_equal(fit["positive"], (x > 0).astype(np.int64), strict=True)
        np.testing.assert_array_equal(fit["t.1"], x)
        assert fit["none"].shape == (4, 1000, 0) and fit["t.2"][3, 9].tolist() == [1, 2]
        assert list(fit.draws) == (keep or ["x", "m", "positive", "none", "t.1", "t.2"])


def test_an_untrusted_fit_warns_when_made_and_when_loaded(tmp_path):
    with pytest.warns(hmcc.UntrustedWarning, match="ESS") as caught:
        fit = hmcc.Model(MEAN, DATA).sample(seed=1, draws=10)
    assert caught[0].filename == __file__ and fit.verdict.findings
    fit.save(tmp_path)
    with pytest.warns(hmcc.UntrustedWarning):
        hmcc.load(tmp_path)


def test_python_and_the_command_give_the_same_draws(tmp_path):
    command("run", SCHOOLS, "--seed", 5, "--output", tmp_path / "command")
    fit = hmcc.Model(SCHOOLS).sample(seed=5, output=tmp_path / "python")
    assert_same_draws(fit, hmcc.load(tmp_path / "command"))
    assert_same_draws(fit, hmcc.load(tmp_path / "python"))


def test_a_job_array_gives_the_draws_of_chains_that_run_apart(tmp_path):
    model = hmcc.Model(SCHOOLS)
    command("run", SCHOOLS, "--seed", 5, "--chain", 1, "--output", tmp_path / "1")
    model.sample(seed=5, chain=2).save(tmp_path / "2")
    assert_same_draws(model.sample(seed=5, chains=2, apart=True), hmcc.load(tmp_path))
    with pytest.raises(hmcc.Error, match="repeat a random stream"):
        hmcc.load(tmp_path / "1", tmp_path / "1")


@LAYOUTS
def test_a_saved_or_pickled_fit_needs_nothing_else(tmp_path, apart):
    fit = hmcc.Model(MEAN, DATA).sample(seed=1, apart=apart)
    fit.save(tmp_path / "run")
    assert command("summary", tmp_path / "run")["summary"][1]["mean"] == fit.summary()["mu"].mean
    (tmp_path / "run/diary.txt").write_text("a secret")
    loaded = hmcc.load(tmp_path / "run")
    shutil.rmtree(tmp_path / "run")
    packed = pickle.dumps(loaded)
    assert b"a secret" not in packed
    assert_same_draws(fit, pickle.loads(packed))


@LAYOUTS
@pytest.mark.parametrize("old_apart", [False, True])
def test_saving_replaces_only_a_run_and_only_by_force(tmp_path, apart, old_apart):
    model = hmcc.Model(MEAN, DATA)
    model.sample(seed=1, chains=5, apart=old_apart).save(tmp_path)
    own = [tmp_path / "notes.txt", tmp_path / "chain-5/notes.txt"]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    fit, before = model.sample(seed=2, chains=2, apart=apart), contents(tmp_path)
    with pytest.raises(hmcc.Error, match="already there"):
        fit.save(tmp_path)
    assert contents(tmp_path) == before
    fit.save(tmp_path, force=True)
    assert_same_draws(fit, hmcc.load(tmp_path))
    assert [path.read_text() for path in own] == ["mine", "mine"]


def test_saving_spares_a_users_model_and_other_runs(tmp_path):
    model = hmcc.Model(MEAN, DATA)
    model.sample(seed=1).save(tmp_path / "earlier")
    (tmp_path / "model.hmc").write_text("mine")
    before = contents(tmp_path)
    for apart, message in [(False, "model.hmc"), (True, "earlier")]:
        with pytest.raises(hmcc.Error, match=message):
            model.sample(seed=2, apart=apart).save(tmp_path, force=True)
    assert contents(tmp_path) == before


@LAYOUTS
def test_temporary_folders_are_private_and_go(tmp_path, monkeypatch, apart):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fit = hmcc.Model(MEAN, DATA).sample(seed=1, apart=apart)
    assert [folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()] == [0o700]
    del fit
    with pytest.raises(hmcc.ModelError, match="always"):
        hmcc.Model('parameters { real x; } model { if (sin(x) < 2) reject("always"); }').sample(
            apart=apart
        )
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_arviz_gets_labels_statistics_and_the_likelihood():
    sites = np.array(list("abcabca"))
    fit = hmcc.Model(GROUPS, pd.DataFrame({"site": sites, "y": Y})).sample(seed=1)
    data = pickle.loads(pickle.dumps(fit)).to_arviz()
    effect = data.posterior["effect"]
    assert float(effect.sel(site="b").mean()) == pytest.approx(1.5 / 3, abs=0.05)
    assert data.sample_stats["diverging"].dtype == bool
    np.testing.assert_array_equal(data.sample_stats["energy"], fit.stats["energy__"])
    np.testing.assert_array_equal(data.observed_data["y"], Y)
    exact = -0.5 * ((Y - effect.sel(site=sites).values) ** 2 + np.log(2 * np.pi))
    np.testing.assert_allclose(data.log_likelihood["y"], exact)
    errors = data.posterior_predictive["y"].values - effect.sel(site=sites).values
    assert (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.03)


def test_a_resumed_fit_has_the_draws_of_an_unbroken_one(tmp_path):
    model = hmcc.Model(MEAN, DATA)
    short = model.sample(seed=1, draws=600, output=tmp_path / "run")
    whole = model.sample(seed=1, draws=900)
    np.testing.assert_array_equal(short.resume(draws=900)["mu"], whole["mu"])
    assert short["mu"].shape == hmcc.load(tmp_path / "run")["mu"].shape == (4, 600)
    np.testing.assert_array_equal(hmcc.resume(tmp_path / "run", draws=900)["mu"], whole["mu"])
    assert hmcc.load(tmp_path / "run")["mu"].shape == (4, 900)


@pytest.mark.parametrize("method", [hmcc.Model.pathfinder, hmcc.Model.laplace])
def test_approximate_draws_of_a_normal_posterior(method):
    found = method(hmcc.Model(MEAN, DATA), seed=1, draws=4000)
    exact = (Y.sum() / (len(Y) + 1), (len(Y) + 1) ** -0.5)
    assert (found["mu"].mean(), found["mu"].std()) == pytest.approx(exact, abs=0.03)
    assert found.trust == "sound" and found.pareto_k < 0.5


def test_arviz_takes_awkward_names():
    source = GROUPS.replace("vector[J] effect;", "vector[J] effect; real draw;").replace(
        "model {", "model { draw ~ normal(0, 1);"
    )
    source += "generated quantities { matrix[J, J] square = effect * effect'; }"
    fit = hmcc.Model(source, {"site": ["a", "b"], "y": [1, 2]}).sample(seed=1)
    posterior = fit.to_arviz().posterior
    assert posterior["square"].dims == ("chain", "draw", "site", "site_")
    np.testing.assert_array_equal(posterior["draw_"], fit["draw"])


def exact_loo(prior_sd):
    precision = len(Y) - 1 + prior_sd**-2
    mean, variance = (Y.sum() - Y) / precision, 1 + 1 / precision
    return -0.5 * ((Y - mean) ** 2 / variance + np.log(2 * np.pi * variance))


@LAYOUTS
def test_loo_is_that_of_refitting(apart):
    fit = hmcc.Model(MEAN, DATA).sample(seed=1, apart=apart)
    loo = pickle.loads(pickle.dumps(fit.loo()))
    np.testing.assert_allclose(loo.pointwise, exact_loo(1), atol=0.04)
    assert loo.elpd == pytest.approx(exact_loo(1).sum(), abs=0.1) and loo.pareto_k.max() < 0.7


def test_compare_ranks_fits_by_name():
    narrow = hmcc.Model(MEAN.replace("(0, 1)", "(0, 0.1)"), DATA).sample(seed=1)
    usual = hmcc.Model(MEAN, DATA).sample(seed=1)
    comparison = hmcc.compare({"narrow": narrow, "usual": usual})
    assert comparison.ranking == ["usual", "narrow"]
    exact = (exact_loo(0.1) - exact_loo(1)).sum()
    assert comparison.differences["narrow"] == pytest.approx(exact, abs=0.15)


def test_predictions_for_new_rows_keep_the_coding():
    frame = pd.DataFrame({"site": list("abcabca"), "y": Y})
    source = GROUPS + "generated quantities { vector[N] mean_y = effect[site]; }"
    fit = hmcc.Model(source, frame).sample(seed=1)
    predicted = fit.predict(pd.DataFrame({"site": ["c", "a"]}), seed=1)
    np.testing.assert_array_equal(predicted["mean_y"], fit["effect"][..., [2, 0]])
    noise = predicted["y"] - predicted["mean_y"]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.05)
    with pytest.raises(hmcc.Error, match="nowhere"):
        fit.predict(pd.DataFrame({"site": ["nowhere"]}))


def test_the_prior_alone():
    fit = hmcc.Model(MEAN, DATA).sample(seed=1, prior_only=True)
    assert (fit["mu"].mean(), fit["mu"].std()) == pytest.approx((0, 1), abs=0.1)
    data = fit.to_arviz()
    assert "prior" in data and "prior_predictive" in data and "posterior" not in data


def test_the_report_spares_a_users_file(tmp_path):
    fit, page = hmcc.Model(MEAN, DATA).sample(seed=1), tmp_path / "page.html"
    page.write_text("mine")
    with pytest.raises(hmcc.Error):
        fit.report(page)
    assert page.read_text() == "mine"
    fit.report(page, force=True)
    assert "<svg" in page.read_text()
