"""Python warns wherever the command cautions."""

import warnings

import hmcc
import numpy as np
import pytest
from programs import DATA, MEAN

# The table leaves out the one element that is NaN at some draws.
SPOILT = MEAN + "generated quantities { vector[40] p = rep_vector(mu, 40); p[20] = log(mu - 1); }"


def cautioned(call, match):
    with pytest.warns(hmcc.CautionWarning, match=match) as caught:
        result = call()
    assert [(one.category, one.filename) for one in caught] == [(hmcc.CautionWarning, __file__)]
    return result


def test_sound_results_are_silent(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = hmcc.Model(MEAN, DATA)
        [fit] = hmcc.sample_many(model, [DATA], seed=1)
        fit.save(tmp_path)
        results = [model.sample(seed=1).verdict, hmcc.load(tmp_path).verdict, fit.loo()]
        results += [fit.predict(), fit.evidence(seed=1), model.optimize(seed=1)]
    assert {result.trust for result in results} == {"sound"}


def test_a_caution_on_the_draws_follows_them(tmp_path):
    model, sound = hmcc.Model(SPOILT, DATA), hmcc.Model(MEAN, DATA).sample(seed=1)
    fit = cautioned(lambda: model.sample(seed=1), r"p\[20\]")
    cautioned(lambda: model.sample(seed=1, apart=True, keep="mu"), r"p\[20\]")
    fit.save(tmp_path)
    cautioned(lambda: hmcc.load(tmp_path), r"p\[20\]")
    cautioned(fit.loo, "cautions")
    cautioned(lambda: hmcc.compare([sound, fit]), "cautions")
    cautioned(fit.predict, r"p\[20\]")
    cautioned(lambda: fit.evidence(seed=1), r"p\[20\]")
    cautioned(lambda: model.evidence(seed=1), r"p\[20\]")
    cautioned(lambda: hmcc.bayes_factor(sound, fit, seed=1), r"p\[20\]")


def test_one_mode_of_several_calls_for_caution():
    model = hmcc.Model("""parameters { real x; }
      model { target += log_mix(0.7, normal_lpdf(x | -1, 0.3), normal_lpdf(x | 1, 0.3)); }""")
    cautioned(lambda: model.optimize(seed=1, starts=20), "several modes")


def test_a_batch_has_one_warning_for_its_cautions():
    high = {**DATA, "y": DATA["y"] + 9}
    datasets = [DATA, high, DATA]
    cautioned(lambda: hmcc.sample_many(SPOILT, datasets, seed=1), "2 of 3 .* index 0, 2")


def test_unreliable_terms_that_matter_are_not_trusted():
    source = """data { int N; vector[N] y; } parameters { vector[N] m; }
      model { m ~ normal(0, 10); y ~ normal(m, 0.1); }"""
    fit = hmcc.Model(source, DATA).sample(seed=1)
    with pytest.warns(hmcc.UntrustedWarning, match="Pareto k"):
        warnings.simplefilter("ignore", hmcc.CautionWarning)
        fit.loo(refits=0)


def test_a_heavy_tail_has_no_mcse_and_no_warning():
    model = hmcc.Model("parameters { real<lower=0> x; } model { x ~ lognormal(0, 3); }")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        summary = model.sample(seed=1).summary()
    assert np.isnan(summary["x"].mcse) and "quantiles" in summary.notes[-1]
