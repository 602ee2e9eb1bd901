import numpy as np
import pytest
from scipy import special, stats
from sklearn.mixture import GaussianMixture

from corrupt.core.errors import IncompatibleError
from corrupt.models.adaptation import adapt, likelihood_ratios
from corrupt.models.gmm import Mixture, log_sum_exp, mean_log_likelihoods
from corrupt.models.gmm_kernels import best_components
from corrupt.models.sampling import sample_rows


def clusters(seed, n, offset=0.0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(0, 2, (8, 5))
    frames = centres[rng.integers(8, size=n)] + rng.normal(size=(n, 5)) + offset
    return frames.astype(np.float32)


def joint(mixture, frames, means=None):
    means = mixture.means if means is None else means
    densities = stats.norm.logpdf(frames[:, None].astype(float), means, mixture.variances**0.5)
    return densities.sum(axis=2) + np.log(mixture.weights)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("offset", [0, 3000])
def test_em_follows_scikit_learn_however_far_the_frames_lie_from_zero(offset):
    frames = clusters(1, 5001, offset)
    ours = Mixture(np.full(8, 1 / 8), frames[:8].astype(float), np.full((8, 5), 4.0))
    theirs = GaussianMixture(
        8,
        covariance_type="diag",
        reg_covar=1e-3,
        max_iter=5,
        tol=0,
        weights_init=ours.weights,
        means_init=ours.means,
        precisions_init=1 / ours.variances,
    ).fit(frames.astype(float))
    for _ in range(5):
        ours = ours.em_round(frames, 1e-3)
    assert ours.weights == pytest.approx(theirs.weights_, abs=1e-5)
    assert ours.means == pytest.approx(theirs.means_, abs=1e-4)
    assert ours.variances == pytest.approx(theirs.covariances_, rel=1e-4)
    likelihood = mean_log_likelihoods(ours.coefficients[:, None], ours.centre, frames)
    assert likelihood == pytest.approx([theirs.score(frames.astype(float))], abs=1e-4)


def test_training_fits_real_speech_as_well_as_scikit_learn_from_k_means(utterances):
    from corrupt.features.fusion import feature

    frames = np.concatenate([feature("mfcc")(samples, 16000) for samples in utterances])
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames)
    ours = special.logsumexp(joint(Mixture.train([frames], 16), frames), axis=1).mean()
    single = stats.norm.logpdf(frames, frames.mean(axis=0), frames.std(axis=0)).sum(axis=1).mean()
    assert ours - single > 0.9 * (theirs.score(frames) - single)


def test_scarce_frames_give_fewer_components():
    assert len(Mixture.train([clusters(1, 100)], 256).weights) == 5
    assert len(Mixture.train([clusters(1, 1)], 256).weights) == 1


@pytest.mark.parametrize("top", [1, 5, 16, 99])
def test_adapted_scores_follow_reynolds_equations(top):
    ubm, test = Mixture.train([clusters(1, 3000, 50)], 16), clusters(2, 1500, 50.3)
    speakers = [clusters(3 + n, 200, 50 + 0.3 * n) for n in range(3)]
    shifts = np.stack([adapt(ubm, np.split(own, 2), 16) for own in speakers], axis=1)

    best = np.argsort(-joint(ubm, test), axis=1)[:, :top]

    def likelihood(means):
        return special.logsumexp(np.take_along_axis(joint(ubm, test, means), best, 1), 1).mean()

    expected = []
    for own in speakers:
        posteriors = special.softmax(joint(ubm, own), axis=1)
        means = (posteriors.T @ own + 16 * ubm.means) / (posteriors.sum(axis=0)[:, None] + 16)
        expected.append(likelihood(means) - likelihood(ubm.means))
    assert likelihood_ratios(ubm, shifts, test, top) == pytest.approx(expected, abs=1e-4)


def test_best_components_are_distinct_and_highest_even_among_ties():
    values = np.random.default_rng(0).integers(6, size=(300, 20)).astype(np.float32)
    best, found = best_components(values, 5)
    assert (found == -np.sort(-values)[:, :5]).all()
    assert (np.take_along_axis(values, best, 1) == found).all()
    assert all(len(set(row)) == 5 for row in best)


@pytest.mark.parametrize("spread", [0.1, 5, 1e4])
def test_log_sum_exp_matches_scipy(spread):
    logs = np.random.default_rng(0).normal(0, spread, (7, 30, 3)).astype(np.float32)
    expected = special.logsumexp(logs.astype(float), axis=0)
    assert log_sum_exp(logs) == pytest.approx(expected, abs=1e-5, rel=1e-6)


def test_a_sample_is_bounded_even_and_without_repeats():
    rows = np.arange(100_000, dtype=np.float32)[:, None]
    sample = sample_rows(iter(np.split(rows, 200)), 5000)[:, 0]
    assert len(set(sample)) == len(sample) == 5000
    assert stats.kstest(sample[:500] / len(rows), "uniform").pvalue > 0.01
    assert stats.kstest(sample / len(rows), "uniform").pvalue > 0.01
    with pytest.raises(IncompatibleError, match="no clips"):
        sample_rows([], 10)
