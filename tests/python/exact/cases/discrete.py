"""Int parameters, whose values often make modes in the reals."""

import itertools

import numpy as np
from scipy.special import betaln, gammaln, logsumexp, softmax
from scipy.stats import norm

from ..case import Solution, case
from ..linear import Linear, side_by_side
from ..quadrature import DRAWS, Rng, choose, in_chunks, positive, sample


@case("""
    data { array[5] int seen; }
    parameters { int<lower=max(seen), upper=600> animals; real<lower=0, upper=1> p; }
    model {
      target += -log(animals);
      seen ~ binomial(animals, p);
    }
""")
def unknown_trials(rng: Rng) -> Solution:
    seen, n = np.array([31, 38, 27, 35, 33]), np.arange(38, 601)
    ways = np.sum(gammaln(n[:, None] + 1) - gammaln(n[:, None] - seen + 1), axis=1)
    weights = softmax(ways + betaln(seen.sum() + 1, 5 * n - seen.sum() + 1) - np.log(n))
    animals = rng.choice(n, DRAWS, p=weights)
    p = rng.beta(seen.sum() + 1, 5 * animals - seen.sum() + 1)
    return {"seen": seen}, {"animals": animals, "p": p}


@case("""
    data { matrix[20, 3] x; vector[20] y; }
    parameters { array[3] int<lower=0, upper=1> used; vector[3] beta; }
    model {
      used ~ bernoulli(0.5);
      beta ~ normal(0, 10);
      y ~ normal(x * (beta .* to_vector(used)), 1);
    }
""")
def variable_selection(rng: Rng) -> Solution:
    """A coefficient that is used is a spike, on the plateau of its prior."""
    x = rng.normal(size=(20, 3))
    x[:, 1] = rng.normal(x[:, 0], 0.2)
    y = rng.normal(x @ [0.8, 0.8, 0.6], 1)
    model = Linear(y, lambda used: (x * used[:, None, :], 10, 1))
    subsets = np.array(list(itertools.product([0, 1], repeat=3)))
    used = rng.choice(subsets, DRAWS, p=softmax(model.log_marginal(subsets)[:, 0]))
    beta = model.coefficients(rng, used)
    draws = {"used.1": used[:, 0], "used.3": used[:, 2], "beta.1": beta[0], "beta.3": beta[2]}
    return {"x": x, "y": y}, draws


@case("""
    data { array[20] int machine; vector[20] grams; }
    parameters {
      real mu; real shift; real<lower=0> sd_machine; vector[4] z;
      int<lower=2, upper=20> change;
    }
    model {
      mu ~ normal(0, 1000);
      shift ~ normal(0, 10);
      sd_machine ~ normal(0, 20);
      z ~ std_normal();
      for (t in 1:20) grams[t] ~ normal(mu + sd_machine * z[machine[t]] + (t >= change) * shift, 1);
    }
""")
def shift_among_machines(rng: Rng) -> Solution:
    time, machine = np.arange(1, 21), np.arange(20) % 4
    grams = rng.normal(454 + rng.normal(0, 8, 4)[machine] + 1.5 * (time >= 12), 1)

    def given(sd, change):
        x = side_by_side(1, (time >= change)[..., None], np.eye(4)[machine])
        return x, side_by_side([1000, 10], sd * np.ones(4)), 1

    def each_change(sd):
        return side_by_side(*(model.log_marginal(sd, change) for change in time[1:]))

    model = Linear(grams, given)
    (sd,) = sample(
        rng,
        lambda sd: [logsumexp(each_change(sd), axis=1, keepdims=True), norm.logpdf(sd, 0, 20)],
        positive(0.1, 200),
    )
    change = 2 + choose(rng, in_chunks(each_change, sd))[:, None]
    mu, shift, *_ = model.coefficients(rng, sd, change)
    draws = {"mu": mu, "shift": shift, "sd_machine": sd, "change": change}
    return {"machine": machine + 1, "grams": grams}, draws


@case("""
    data { vector[2] phase; }
    parameters { real<lower=0> metres; array[2] int<lower=0, upper=40> cycles; }
    model {
      metres ~ normal(4, 0.6);
      phase[1] ~ normal(metres - 0.19 * cycles[1], 0.008);
      phase[2] ~ normal(metres - 0.244 * cycles[2], 0.008);
    }
""")
def whole_cycles(rng: Rng) -> Solution:
    """Each pair of counts on which the two wavelengths agree is a narrow mode."""
    phase = np.array([4.2 % 0.19, 4.2 % 0.244])
    cycles = np.array(list(itertools.product(range(41), repeat=2)))
    implied = phase + cycles * [0.19, 0.244]
    precision = 0.6**-2 + 2 * 0.008**-2
    mean = (4 * 0.6**-2 + implied.sum(1) * 0.008**-2) / precision
    fit = norm.logpdf(mean, 4, 0.6) + norm.logpdf(implied, mean[:, None], 0.008).sum(1)
    pair = rng.choice(len(cycles), DRAWS, p=softmax(fit))
    metres = rng.normal(mean[pair], precision**-0.5)
    return {"phase": phase}, {"metres": metres, "cycles.1": cycles[pair, 0]}
