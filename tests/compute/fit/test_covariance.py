import numpy as np
import pytest

from cfaas_compute.arrays import DRAWS
from cfaas_compute.fit.covariance import (
    BUCKETS,
    Clustering,
    SandwichCovariance,
    compress,
    degrees_of_freedom,
    widest,
)
from cfaas_compute.fit.irls import FREE, RegressionTarget, regress
from cfaas_compute.scm.links import Link

ROWS = np.arange(240)
UNIT, BLOCK = ROWS % 3, ROWS // 8
CLUSTERINGS = [Clustering.of(ROWS, len(ROWS)), Clustering.of(BLOCK, 30)]
IDENTITY = Link("identity")


def simulate(seed, shared):
    """A design [2, rows] and an outcome. Rows of one block share `shared` of their noise."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(2, 30))[:, BLOCK] + 0.5 * rng.normal(size=(2, len(ROWS)))
    noise = shared * rng.normal(size=30)[BLOCK] + (1 - shared) * rng.normal(size=len(ROWS))
    return design, design[0] + UNIT + noise


def fit_deviations(design, values, chunks=1):
    target = RegressionTarget(values, np.ones(len(ROWS)), UNIT, 3, 0 * ROWS)
    fit = regress(design, np.full(len(design), FREE), target, IDENTITY, 0 * values)
    covariance = SandwichCovariance(fit, IDENTITY, CLUSTERINGS)
    for chunk in np.array_split(ROWS, chunks):
        covariance.add(design[:, chunk], target.take(chunk), chunk)
    return fit, covariance.deviations(seed=0)


@pytest.mark.parametrize(("index", "cluster"), [(0, ROWS), (1, BLOCK)], ids=["White", "clustered"])
def test_a_large_table_gets_the_textbook_sandwich(index, cluster, monkeypatch):
    monkeypatch.setattr("cfaas_compute.fit.covariance.CHUNK_ROWS", 100)
    design, values = simulate(0, shared=0.6)
    full = np.column_stack([design.T, np.eye(3)[UNIT]])
    bread = np.linalg.inv(full.T @ full)
    residuals = values - full @ bread @ full.T @ values
    sums = np.array([residuals[cluster == one] @ full[cluster == one] for one in set(cluster)])

    root = fit_deviations(design, values, chunks=3)[1][index, :, :BUCKETS]

    sandwich = (bread @ sums.T @ sums @ bread)[:2, :2] * len(sums) / (len(sums) - 2)
    np.testing.assert_allclose(root @ root.T, sandwich, rtol=2e-3)


def test_a_small_table_gets_the_jackknife():
    design, values = simulate(0, shared=0.6)
    means = np.eye(3)[UNIT] @ np.eye(3)[UNIT].T / 80
    x, y = design.T - means @ design.T, values - means @ values
    whole = np.linalg.lstsq(x, y)[0]
    moves = [np.linalg.lstsq(x[one != BLOCK], y[one != BLOCK])[0] - whole for one in set(BLOCK)]

    root = fit_deviations(design, values)[1][1, :, :BUCKETS]

    np.testing.assert_allclose(root @ root.T, np.transpose(moves) @ moves, rtol=0.01)


def test_a_column_that_one_row_alone_shows_is_as_uncertain_as_that_row():
    design, values = simulate(0, shared=0)
    fit, deviations = fit_deviations(np.vstack([design, ROWS == 7]), values)
    assert (deviations[0, 2] ** 2).sum() == pytest.approx(fit.variance, rel=0.1)


def test_degrees_of_freedom_count_the_clusters_that_carry_the_variance():
    deviations = np.random.default_rng(0).normal(size=(200, BUCKETS))
    assert degrees_of_freedom(deviations, np.eye(200), BUCKETS) > 200
    deviations[:, 30:] = 0
    assert 15 < degrees_of_freedom(deviations, np.eye(200), BUCKETS) < 35


def test_a_declared_clustering_is_always_used():
    declared = [CLUSTERINGS[0], Clustering.of(BLOCK, 30, declared=True)]
    assert widest(np.array([np.eye(2), np.eye(2) / 2]), np.eye(2), declared) == 1


def test_clusters_are_chosen_where_rows_share_their_noise_and_seldom_elsewhere():
    def share_clustered(shared):
        fits = (fit_deviations(*simulate(seed, shared))[1] for seed in range(30))
        return np.mean([widest(deviations, np.eye(2), CLUSTERINGS) for deviations in fits])

    assert share_clustered(0.6) == 1
    assert share_clustered(0) < 0.25


def test_compression_keeps_the_contrasts_exactly_and_the_rest_on_average():
    rng = np.random.default_rng(0)
    deviations, contrasts = rng.normal(size=(20, 300)), rng.normal(size=(3, 20))
    covariance = deviations @ deviations.T

    draws = np.array([compress(deviations, contrasts, seed) for seed in range(1, 201)])

    assert draws.shape[1:] == (20, DRAWS)
    exact = contrasts @ covariance @ contrasts.T
    np.testing.assert_allclose(contrasts @ draws[0] @ draws[0].T @ contrasts.T, exact)
    np.testing.assert_allclose((draws**2).sum(axis=2).mean(axis=0), np.diag(covariance), rtol=0.06)
