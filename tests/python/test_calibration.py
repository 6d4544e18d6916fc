"""A short, seeded calibration. docs/calibration.md has the full one."""

import dataclasses

import numpy as np
from calibration.models import MODELS
from calibration.models.features import TRUNCATION
from calibration.ranks import DRAWS, calibrate
from calibration.uniformity import adjusted, p_value
from conftest import BINARY

# Other processors round differently and so draw differently. One in 1,000 would fail by chance.
LEVEL = 0.001


def test_every_model_is_calibrated() -> None:
    results = [calibrate(str(BINARY), model, 6, seed=1) for model in MODELS]
    for model, result in zip(MODELS, results, strict=True):
        assert result.exercises(model.exercises), model.name
        assert result.density_error < 1e-6, model.name
        # These halve a few steps in a hundred, which must not pass for a funnel.
        if model.name in ("simplex", "correlations", "truncation"):
            assert not result.exercises("refined"), model.name
    # A few data sets say little of one model, so the models' ranks are pooled: those of the log
    # density, of the first parameter, and of the last.
    pooled = [[rank for one in results for rank in list(one.ranks.values())[i]] for i in (0, 1, -1)]
    assert adjusted([p_value(ranks) for ranks in pooled]) > LEVEL


def test_a_planted_bias_fails() -> None:
    def parameters_p(source: str) -> float:
        model = dataclasses.replace(TRUNCATION, source=source)
        ranks = calibrate(str(BINARY), model, 25, seed=1).ranks
        return adjusted([p_value(ranks["mu"]), p_value(ranks["sigma"])])

    assert parameters_p(TRUNCATION.source) > LEVEL
    assert parameters_p(TRUNCATION.source.replace(" T[0, 3]", "")) < LEVEL


def test_uniform_ranks_fail_as_often_as_the_level() -> None:
    ranks = np.random.default_rng(1).integers(0, DRAWS + 1, (200, 25))
    assert 8 <= sum(p_value(list(one)) <= 0.1 for one in ranks) <= 33
