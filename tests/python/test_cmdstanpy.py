"""CmdStanPy, unchanged, on the folder that `hmcc cmdstan` writes."""

import shutil
import subprocess

import numpy as np
import pytest
from cmdstanpy import CmdStanModel
from scipy import stats

pytestmark = pytest.mark.usefixtures("installation")

# The posteriors are normal(2, 0.5) for mu, gamma(30, 10) for rate, and dirichlet(20, 30, 50).
PROGRAM = """
data { vector[4] y; }
parameters { real mu; real<lower=0> rate; simplex[3] p; }
transformed parameters { matrix[2, 2] m = [[mu, rate], [p[1], 7]]; }
model { y ~ normal(mu, 1); rate ~ gamma(30, 10); p ~ dirichlet([20, 30, 50]); }
generated quantities { real next = normal_rng(mu, 1); }
"""
DATA = {"y": [0, 1, 3, 4]}
QUIET = {"seed": 1, "show_progress": False}


def build(folder, text, **options):
    (folder / "m.stan").write_text(text)
    return CmdStanModel(stan_file=folder / "m.stan", **options)


@pytest.fixture(scope="module")
def model(installation, tmp_path_factory):
    return build(tmp_path_factory.mktemp("model"), PROGRAM)


@pytest.fixture(scope="module")
def fit(model):
    return model.sample(DATA, iter_warmup=301, thin=2, save_warmup=True, **QUIET)


def assert_posterior(draws):
    assert draws.stan_variable("mu").mean() == pytest.approx(2, abs=0.08)
    assert draws.stan_variable("mu").std() == pytest.approx(0.5, abs=0.06)
    assert draws.stan_variable("rate").mean() == pytest.approx(3, abs=0.1)
    assert draws.stan_variable("p").mean(axis=0) == pytest.approx([0.2, 0.3, 0.5], abs=0.01)


def test_sample_and_its_tools(fit):
    assert_posterior(fit)
    assert fit.draws(inc_warmup=True).shape[:2] == (151 + 500, 4)
    assert fit.inv_metric.shape == (4, 4) and len(set(fit.step_size)) == 4
    summary, rate = fit.summary(percentiles=[10, 90], sig_figs=5), fit.stan_variable("rate")
    assert list(summary.index[6:10]) == ["m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]"]
    expected = [
        rate.mean(),
        stats.median_abs_deviation(rate, scale="normal"),
        np.quantile(rate, 0.9),
    ]
    assert list(summary.loc["m[1,2]", ["Mean", "MAD", "90%"]]) == pytest.approx(expected, rel=1e-4)
    assert "no problems detected" in fit.diagnose()


def test_generated_quantities_are_drawn_afresh(model, fit):
    again = model.generate_quantities(DATA, fit, seed=1).stan_variable("next")
    noise = [draws - fit.stan_variable("mu") for draws in (again, fit.stan_variable("next"))]
    assert noise[0].std() == pytest.approx(1, abs=0.06) and abs(np.corrcoef(noise)[0, 1]) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "Newton"},
        {"algorithm": "BFGS"},
        {"algorithm": "LBFGS", "tol_rel_grad": 1e3},
    ],
)
def test_optimize(model, options):
    mode = model.optimize(DATA, seed=1, **options)
    assert (mode.mu, mode.rate, mode.p[0]) == pytest.approx((2, 2.9, 19 / 97), abs=1e-3)
    assert model.optimize(DATA, seed=1, jacobian=True, **options).rate == pytest.approx(3, abs=1e-3)


def test_optimize_keeps_to_its_iterations(model):
    early = model.optimize(DATA, seed=1, iter=2, save_iterations=True, require_converged=False)
    assert not early.converged and len(early.optimized_iterations_np) == 3


def test_a_model_without_a_mode_says_why(tmp_path):
    model = build(tmp_path, "parameters { real b; } model { 1 ~ bernoulli_logit(b); }")
    with pytest.raises(RuntimeError, match="This is not a mode"):
        model.optimize(seed=1)


def test_approximations(model):
    assert_posterior(model.pathfinder(DATA, seed=1))
    assert model.pathfinder(DATA, seed=1, psis_resample=False).draws().shape[0] == 4000
    laplace = model.laplace_sample(DATA, seed=1, save_diagnostics=True)
    assert np.diag(laplace.hessian)[:2] == pytest.approx([-4, -30])
    assert np.log(laplace.stan_variable("rate")).std() == pytest.approx(30**-0.5, rel=0.1)
    variational = model.variational(DATA, seed=1, draws=500)
    assert variational.variational_sample.shape[0] == 500
    assert variational.variational_params_dict["mu"] == pytest.approx(2, abs=0.1)
    with open(variational.stdout_file) as console:
        assert "these draws are Pathfinder's" in console.read()


def test_log_prob_and_the_test_of_gradients(model):
    at = {"mu": 1, "rate": 2, "p": [0.2, 0.3, 0.5]}
    found = model.log_prob(at, DATA, jacobian=False).iloc[0]
    exact = stats.norm.logpdf(DATA["y"], 1).sum() + stats.gamma.logpdf(2, 30, scale=0.1)
    assert found["lp__"] == pytest.approx(exact + stats.dirichlet.logpdf(at["p"], [20, 30, 50]))
    assert list(found.index) == ["lp__", "g_mu", "g_rate", "g_p.1", "g_p.2"]
    assert list(model.diagnose(at, DATA)["model"][:2]) == pytest.approx([4, 10])


def test_a_given_metric_and_step_size_are_kept(model):
    given = {"inv_metric": np.array([0.25, 0.03, 0.04, 0.03]), "step_size": 0.6}
    fit = model.sample(DATA, adapt_engaged=False, iter_warmup=50, **given, **QUIET)
    assert_posterior(fit)
    assert fit.method_variables()["stepsize__"].max() == 0.6
    assert fit.method_variables()["n_leapfrog__"].mean() < 10


def test_chains_in_one_process_with_a_dense_metric(tmp_path):
    text = "parameters { vector[2] x; } model { x ~ multi_normal([0, 0], [[4, 1.8], [1.8, 1]]); }"
    model = build(tmp_path, text, cpp_options={"STAN_THREADS": True})
    inits = [{"x": [i, i]} for i in range(3)]
    fit = model.sample(chains=3, chain_ids=5, inits=inits, metric="dense_e", **QUIET)
    assert len(fit.stdout_files) == 1 and fit.draws().shape[:2] == (1000, 3)
    assert fit.inv_metric[2] == pytest.approx(np.array([[4, 1.8], [1.8, 1]]), rel=0.2)
    again = model.sample(chains=2, inv_metric=list(fit.inv_metric[:2] * [[[1]], [[2]]]), **QUIET)
    assert again.x.var(axis=0) == pytest.approx([4, 1], rel=0.2)


@pytest.mark.parametrize("fixed_param", [False, True])
def test_a_model_without_parameters(tmp_path, fixed_param):
    model = build(tmp_path, "generated quantities { int k = poisson_rng(4); }")
    options = {"fixed_param": True, "adapt_engaged": False} if fixed_param else {}
    fit = model.sample(**options, **QUIET)
    assert fit.summary().loc["k", "Mean"] == pytest.approx(4, abs=0.15)


def test_the_verdict_is_logged_and_kept(tmp_path, caplog):
    text = "parameters { real x; real<lower=0> s; } model { x ~ normal(0, 1); target += -log(s); }"
    fit = build(tmp_path, text).sample(iter_warmup=150, iter_sampling=100, chains=2, **QUIET)
    assert "Do not trust the draws of this chain" in caplog.text
    assert "improper" in fit.diagnose()


def test_what_cannot_be_honoured_is_refused(model, tmp_path):
    with pytest.raises(RuntimeError, match="cannot honour window=40"):
        model.sample(DATA, adapt_metric_window=40, **QUIET)
    with pytest.raises(RuntimeError, match="cannot honour eta=0.1"):
        model.variational(DATA, eta=0.1)
    with pytest.raises(RuntimeError, match="`y`"):
        model.sample({"y": [1]}, **QUIET)
    with pytest.raises(ValueError, match="STAN_OPENCL"):
        build(tmp_path, PROGRAM, cpp_options={"STAN_OPENCL": True})
    with pytest.raises(ValueError, match="Semantic error in 'm.stan', line 1"):
        build(tmp_path, "model { x ~ normal(0, 1); }")
    with pytest.raises(ValueError, match="Syntax error"):
        build(tmp_path, "model {")


def test_a_built_model_carries_its_source(tmp_path):
    (tmp_path / "source/parts").mkdir(parents=True)
    (tmp_path / "source/parts/f.stan").write_text("real f(real x) { return x + 1; }")
    text = """functions {
    #include f.stan
    } data { matrix[2, 2] z; } parameters { real b, a; }
    model { [a, b] ~ normal(f(z[1, 2]), 1); }"""
    paths = {"include-paths": [str(tmp_path / "source/parts")]}
    model = build(tmp_path / "source", text, stanc_options=paths)
    info = model.src_info()
    assert info["inputs"] == {"z": {"type": "real", "dimensions": 2}}
    assert list(info["parameters"]) == ["b", "a"] and len(info["included_files"]) == 1
    moved = shutil.copy(model.exe_file, tmp_path / "moved")
    shutil.rmtree(tmp_path / "source")
    (tmp_path / "data.R").write_text("z <- structure(c(1, 2, 3, 4), .Dim = c(2, 2))")
    assert CmdStanModel(exe_file=moved).optimize(tmp_path / "data.R").a == pytest.approx(4)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("id=1", "A method must be specified"),
        ("sample max_depth=3", "max_depth=3 is either mistyped or misplaced"),
        ("sample thin=0", '0 is not a valid value for "thin"'),
        ("sample thin=2 thin=3", "given twice"),
        ("sample algorithm=hmc engine=static", "cannot honour engine=static"),
        ("optimize output diagnostic_file=d.csv", "only for sample and laplace"),
    ],
)
def test_a_wrong_command_line(model, tmp_path, line, said):
    ended = subprocess.run([model.exe_file, *line.split()], cwd=tmp_path, capture_output=True)
    assert ended.returncode == 1 and said in ended.stderr.decode()
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_left_alone(hmcc):
    hmcc("cmdstan", "own")
    hmcc("cmdstan", "own")
    (hmcc.folder / "makefile").write_text("mine")
    assert "holds other files" in hmcc("cmdstan", ".", status=1).stderr
    assert (hmcc.folder / "makefile").read_text() == "mine"
