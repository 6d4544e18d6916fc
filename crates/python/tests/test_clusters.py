"""Executors change where draws are made, and never the draws."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import hmcc
import numpy as np
import pytest
from distributed import Client, LocalCluster
from programs import DATA, MEAN, SCHOOLS, assert_same_draws


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        dashboard_address=None,
        # Its HTTP server would otherwise listen on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.mark.filterwarnings("ignore::hmcc.CautionWarning")
def test_a_hundred_data_sets_on_dask(client):
    random = np.random.default_rng(1)
    datasets = [{"N": n, "y": random.normal(random.normal(), 1, n)} for n in range(1, 101)]
    options = {"seed": 7, "chains": 2, "draws": 500}
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    fits = hmcc.sample_many(MEAN, datasets, executor=client.get_executor(), **options)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)

    tasks = [after[worker] - before[worker] for worker in after]
    assert sum(tasks) == 100 and min(tasks) > 0
    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    here = hmcc.sample_many(MEAN, datasets, **options)
    for index, (data, fit, twin) in enumerate(zip(datasets, fits, here, strict=True)):
        assert_same_draws(fit, twin)
        assert_same_draws(fit, hmcc.Model(MEAN, data).sample(**options | {"seed": 7 + index}))
        row = fit.summary()["mu"]
        assert row.mean == pytest.approx(data["y"].sum() / (data["N"] + 1), abs=5 * row.mcse)


def test_chains_on_dask(client):
    model = hmcc.Model(SCHOOLS)
    options = {"seed": 3, "chains": 3, "init": [{"mu": mu} for mu in (-5, 0, 5)]}
    fit = model.sample(executor=client, **options)
    assert_same_draws(fit, model.sample(apart=True, **options))
    assert len({chain.tobytes() for chain in fit["mu"]}) == 3


def test_models_fits_and_errors_cross_processes():
    model = hmcc.Model(MEAN, DATA)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_draws(pool.submit(model.sample, seed=1).result(), model.sample(seed=1))
        with pytest.raises(hmcc.ModelError, match="y ~ normal"):
            hmcc.Model(MEAN.replace("(mu, 1)", "(mu, -exp(mu))"), DATA).sample(executor=pool)


@pytest.mark.parametrize("remote", [False, True])
def test_a_bad_data_set_loses_no_other(client, remote):
    datasets = [DATA, DATA | {"N": 3}, {"N": 1, "y": [None]}, [DATA, {"y": DATA["y"] + 1}], DATA]
    with pytest.raises(hmcc.BatchError, match="3 of 5") as caught:
        hmcc.sample_many(MEAN, datasets, seed=[5, 4, 3, 2, 1], executor=client if remote else None)
    assert list(caught.value.errors) == [1, 2, 3]
    assert [fit and fit.seed for fit in caught.value.fits] == [5, None, None, None, 1]


def test_one_warning_names_the_untrusted_fits():
    with pytest.warns(hmcc.UntrustedWarning, match="2 of 2 .* index 0, 1") as caught:
        hmcc.sample_many(MEAN, [DATA, DATA], seed=1, draws=10)
    assert len(caught) == 1
