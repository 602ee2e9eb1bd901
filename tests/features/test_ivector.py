import pickle

import numpy as np
import pytest

from corrupt.audio.clip import Clip
from corrupt.core.errors import ClipError, CorruptError, IncompatibleError
from corrupt.features.fusion import feature

SMALL = "ivector:components=8,dimensions=12"
SILENCE = Clip(np.zeros(16000, np.float32), 16000)


@pytest.fixture(scope="module")
def clips(utterances):
    return [Clip(samples, 16000) for samples in utterances]


def test_halves_of_an_utterance_find_each_other(clips):
    fitted = feature("ivector:mfcc:normalise=none,components=8,dimensions=12").fit(clips)
    halves = np.array([[fitted(h, 16000) for h in np.array_split(c.samples, 2)] for c in clips])
    halves /= np.linalg.norm(halves, axis=2, keepdims=True)
    assert halves.shape == (12, 2, 12) and halves.dtype == np.float32
    assert ((halves[:, 0] @ halves[:, 1].T).argmax(axis=1) == range(12)).mean() >= 0.75


def test_training_repeats_passes_over_silence_and_survives_pickling_and_fusion(clips):
    alone = feature(SMALL).fit(clips).extract(clips[0])
    fused = pickle.loads(pickle.dumps(feature(f"{SMALL}+mfcc").fit([SILENCE, *clips])))
    assert alone.frames is None
    assert np.array_equal(fused.extract(clips[0]).vector[:12], alone.vector)
    with pytest.raises(ClipError):
        fused.extract(SILENCE)


def test_what_cannot_give_ivectors_is_refused(clips):
    with pytest.raises(CorruptError, match="has not learnt"):
        feature("ivector").extract(clips[0])
    with pytest.raises(CorruptError, match="gives no frames"):
        feature("ivector:ivector")
    with pytest.raises(CorruptError, match="did you mean 'mfcc'"):
        feature("ivector:mfc")
    with pytest.raises(IncompatibleError, match="no clips"):
        feature("ivector").fit([SILENCE])
    with pytest.raises(IncompatibleError, match="more than one"):
        feature("ivector").fit([Clip(clips[0].samples[:16000], 16000)])
