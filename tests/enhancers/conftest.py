import numpy as np
import pytest


@pytest.fixture(scope="session")
def white():
    """White noise that gives a signal this whole-clip SNR."""

    def noise_for(speech, snr_db=5, seed=0):
        noise = np.random.default_rng(seed).standard_normal(len(speech))
        return (noise * np.std(speech) * 10 ** (-snr_db / 20)).astype(np.float32)

    return noise_for


@pytest.fixture(scope="session")
def si_sdr():
    """By its definition and with no alignment, so that a delay counts as an error."""

    def measure(estimate, speech):
        speech = speech.astype(float)
        target = speech * (estimate @ speech) / (speech @ speech)
        return 10 * np.log10(np.sum(target**2) / np.sum((estimate - target) ** 2))

    return measure
