"""The C library, as a C program, BridgeStan's Python package and nutpie use it."""

import ctypes
import subprocess

import bridgestan
import numpy as np
import nutpie
import pytest
from conftest import BINARY
from scipy import stats

pytestmark = pytest.mark.usefixtures("installation")

PROGRAM = """
data { real y; }
parameters { real mu; real<lower=0> rate; array[2] simplex[2] p; tuple(real, vector[2]) t; }
transformed parameters { real twice = 2 * rate; }
model {
  if (mu > 100) { print("far: ", mu); reject("mu is too large"); }
  y ~ normal(mu, 0.5); rate ~ gamma(30, 10); t.1 ~ std_normal(); t.2 ~ std_normal();
}
generated quantities { real next = normal_rng(mu, 1); }
"""


@pytest.fixture(scope="module")
def model(installation, tmp_path_factory):
    path = tmp_path_factory.mktemp("bridged") / "m.stan"
    path.write_text(PROGRAM)
    return bridgestan.StanModel(path, {"y": 2})


def test_the_example(repository, tmp_path):
    crate, libraries = repository / "crates/capi", BINARY.parent
    flags = ["-Wall", "-Werror", f"-I{crate}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    command = ["cc", crate / "examples/bell.c", *flags, "-lhmcc_c", "-o", tmp_path / "bell"]
    subprocess.run(command, check=True)
    assert subprocess.check_output([tmp_path / "bell"]) == b"log density -2.91894, gradient 2\n"


def test_nutpie_samples():
    code = PROGRAM.replace(" tuple(real, vector[2]) t;", "").replace("t.1 ~", "//")
    compiled = nutpie.compile_stan_model(code=code).with_data(y=2)
    posterior = nutpie.sample(compiled, chains=2, seed=1, progress_bar=False).posterior
    assert float(posterior["mu"].mean()) == pytest.approx(2, abs=0.05)
    assert float(posterior["twice"].mean()) == pytest.approx(6, abs=0.1)
    assert float(posterior["next"].std()) == pytest.approx(1.25**0.5, abs=0.08)


def test_names_and_transforms(model):
    assert model.name() == "m_model"
    assert ",".join(model.param_unc_names()) == "mu,rate,p.1.1,p.2.1,t:1,t:2.1,t:2.2"
    assert model.param_names(include_gq=True)[-2:] == ["t:2.2", "next"]
    values = {"mu": 1, "rate": 2, "p": [[0.1, 0.9], [0.3, 0.7]], "t": (4, [5, 6])}
    point = model.param_unconstrain_json(values)
    columns = model.param_constrain(point, include_tp=True)
    assert columns == pytest.approx([1, 2, 0.1, 0.3, 0.9, 0.7, 4, 5, 6, 4])
    assert model.param_unconstrain(columns[:-1]) == pytest.approx(point)
    rng = model.new_rng(1)
    assert len({model.param_constrain(point, include_gq=True, rng=rng)[-1] for _ in range(3)}) == 3
    start = model.param_initialize(rng, {"rate": 1}, init_radius=0.5)
    assert start[1] == 0 and 0 < abs(start).max() <= 0.5


def test_derivatives(model):
    point = np.array([1, np.log(2), 0, 0, 0, 0, 0])
    value, gradient, hessian = model.log_density_hessian(point, jacobian=False)
    normals = stats.norm.logpdf(2, 1, 0.5) + 3 * stats.norm.logpdf(0)
    assert value == pytest.approx(normals + stats.gamma.logpdf(2, 30, scale=0.1))
    assert gradient[:2] == pytest.approx([4, 9]) and np.diag(hessian)[:2] == pytest.approx(
        [-4, -20]
    )
    assert model.log_density_gradient(point)[1][1] == pytest.approx(10)
    product = model.log_density_hessian_vector_product(point, point, jacobian=False)[1]
    assert product == pytest.approx(hessian @ point)


def test_faults_are_messages(model, capsys):
    with pytest.raises(RuntimeError, match="mu is too large"):
        model.log_density(np.full(7, 101.0))
    with pytest.raises(RuntimeError, match="no value for the parameter `rate`"):
        model.param_unconstrain_json({"mu": 1})
    with pytest.raises(RuntimeError, match="`y`"):
        bridgestan.StanModel(model.lib_path, warn=False)
    library, error = ctypes.CDLL(BINARY.with_name("libhmcc_c.so")), ctypes.c_char_p()
    assert library.bs_model_construct(None, 0, ctypes.byref(error)) == 0
    assert b"holds no program" in error.value
    assert library.bs_log_density(None, True, True, None, None, ctypes.byref(error)) == -1
    assert b"null pointer" in error.value
