"""One seed of a few models with exact posteriors. docs/calibration.md has the whole suite."""

import numpy as np
import pytest
from conftest import BINARY
from exact.cases import CASES
from exact.judge import LIMIT, events, run, worst_error
from exact.quadrature import positive, real, sample
from scipy import stats


@pytest.mark.parametrize(
    "name",
    ["calendar_trend", "timestamps", "default_prior", "trilateration", "missing_exposure"],
)
def test_the_draws_are_right(name, tmp_path):
    program, exact = CASES[name].prepare(tmp_path)
    asked = events(exact)
    result = run([str(BINARY), "run", str(program), *CASES[name].options], 1, asked)
    error, words = worst_error([result], asked)
    assert result.trust != "untrusted"
    assert error < LIMIT, words


def test_a_missed_mode_is_an_error(tmp_path):
    program, exact = CASES["trilateration"].prepare(tmp_path)
    program.write_text(program.read_text().replace("real y;", "real<lower=2000> y;"))
    asked = events(exact)
    error, words = worst_error([run([str(BINARY), "run", str(program)], 1, asked)], asked)
    assert error > LIMIT and "P(y" in words


def test_the_quadrature_gives_a_known_distribution_or_fails():
    def log_density(x, scale):
        return [
            stats.norm.logpdf(x, 5000, scale),
            stats.invgamma.logpdf(scale**2, 4) + np.log(scale),
        ]

    rng = np.random.default_rng(1)
    x, _ = sample(rng, log_density, real(4900, 5100), positive(0.01, 100))
    assert stats.kstest(x[:, 0], stats.t(8, 5000, 0.5).cdf).statistic < 0.006
    with pytest.raises(ArithmeticError, match="cuts off"):
        sample(rng, log_density, real(4999, 5100), positive(0.01, 100))
