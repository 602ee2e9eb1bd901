import numpy as np
import pytest
from scipy import linalg, stats

from corrupt.models.plda import TwoCovariances
from corrupt.models.total_variability import TotalVariability


def test_plda_meets_the_check_value():
    model, one = TwoCovariances(np.zeros(1), np.eye(1), np.ones(1)), np.ones((1, 1))
    ratio = model.expand(one) @ model.enrol(one, np.array([0])).T
    assert ratio.item() == pytest.approx(0.310508, abs=1e-6)


def test_plda_recovers_its_covariances_and_scores_as_the_joint_gaussian():
    rng = np.random.default_rng(0)
    voice, noise = np.eye(3) + rng.normal(0, 0.3, (2, 3, 3))
    labels = np.repeat(np.arange(6000), rng.integers(1, 6, 6000))
    vectors = 5 + rng.normal(size=(6000, 3))[labels] @ voice
    vectors += rng.normal(size=vectors.shape) @ noise
    model = TwoCovariances.train(vectors, labels)
    back = np.linalg.inv(model.projection)
    between, within = (back.T * model.between) @ back, back.T @ back
    assert between == pytest.approx(voice.T @ voice, abs=0.08)
    assert within == pytest.approx(noise.T @ noise, abs=0.05)

    def one_speaker(rows):
        n = len(rows)
        covariance = np.kron(np.ones((n, n)), between) + np.kron(np.eye(n), within)
        return stats.multivariate_normal(np.tile(model.mean, n), covariance).logpdf(rows.ravel())

    enrolment, test = vectors[:3], vectors[3:4]
    ratio = model.expand(test) @ model.enrol(enrolment, np.zeros(3, int)).T
    expected = one_speaker(vectors[:4]) - one_speaker(enrolment) - one_speaker(test)
    assert ratio.item() == pytest.approx(expected)


@pytest.fixture(scope="module")
def planted():
    """Statistics of clips whose means move within a known subspace."""
    rng = np.random.default_rng(0)
    matrix, hidden = rng.normal(0, 0.4, (6, 4, 3)), rng.normal(size=(500, 3))
    counts = rng.uniform(1, 30, (500, 6, 1))
    sums = counts * np.einsum("cdr,nr->ncd", matrix, hidden)
    sums += counts**0.5 * rng.normal(size=sums.shape)
    return matrix, np.concatenate([counts, sums], axis=2).astype(np.float32)


def test_total_variability_finds_the_planted_subspace(planted):
    matrix, statistics = planted
    model = TotalVariability.train(statistics, 3)
    assert linalg.subspace_angles(matrix.reshape(-1, 3), model.matrix.reshape(-1, 3)).max() < 0.1
    assert np.cov(model.ivectors(statistics).T) == pytest.approx(np.eye(3), abs=0.1)


def test_an_ivector_is_the_ridge_solution(planted):
    matrix, statistics = planted
    counts, sums = np.repeat(statistics[0, :, 0], 4), statistics[0, :, 1:].ravel()
    design = np.vstack([matrix.reshape(-1, 3) * counts[:, None] ** 0.5, np.eye(3)])
    expected = np.linalg.lstsq(design, np.r_[sums / counts**0.5, np.zeros(3)])[0]
    found = TotalVariability(matrix.astype(np.float32)).ivectors(statistics[:1])[0]
    assert found == pytest.approx(expected, abs=1e-4)


def test_each_round_raises_the_likelihood(planted):
    start = np.random.default_rng(1).normal(0, 0.05, (6, 4, 2)).astype(np.float32)
    model, statistics, objectives = TotalVariability(start), planted[1], []
    for _ in range(4):
        precisions, pulls = model.posterior(statistics)
        fit = (pulls[..., 0] * model.ivectors(statistics)).sum()
        objectives.append(fit - np.linalg.slogdet(precisions)[1].sum())
        model = model.em_round(statistics)
    assert (np.diff(objectives) > 0).all()
