import pickle

import numpy as np
import pandas as pd
import pytest
import soundfile

import corrupt
from corrupt.enhancers.enhancer import ENHANCERS
from corrupt.evaluation.detection import detection_metrics

RATE = 16000
NOISE = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)


@pytest.mark.parametrize("text", ["wiener+peak_norm:-3", "wiener peak_norm:-3"])
def test_a_chain_applies_its_members_in_order(text):
    series = corrupt.enhancer(text)
    expected = corrupt.enhancer("peak_norm:-3")(corrupt.enhancer("wiener")(NOISE, RATE), RATE)
    assert np.array_equal(series(NOISE, RATE), expected)
    assert str(series) == text
    assert [str(part) for part in series.parts()] == ["wiener", "peak_norm:-3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no enhancer"),
        ("wiener+weiner", "did you mean 'wiener'"),
        ("lms:reference=noise+nlms:reference=clean", "choose one"),
        ("wiener+folder:.", "would undo"),
        ("band_pass:5000", "below high_hz"),
    ],
)
def test_what_cannot_work_is_refused_when_built(text, message):
    with pytest.raises(corrupt.CorruptError, match=message):
        corrupt.enhancer(text)


@pytest.mark.parametrize("name", ["none", "wiener", "wpe", "lms", "nklms"])
def test_a_blind_enhancer_is_never_handed_a_reference(name, monkeypatch):
    handed = []

    def spy(self, clip, reference):
        handed.append(reference)
        return clip.samples

    monkeypatch.setattr(ENHANCERS.built_in(name), "enhance", spy)
    corrupt.enhancer(name)(NOISE, RATE, clean=NOISE, noise=NOISE)
    corrupt.enhancer(name).run(corrupt.Clip(NOISE, RATE), NOISE)
    beside_an_oracle = corrupt.enhancer(f"{name}+nlms:reference=clean+{name}")
    beside_an_oracle(NOISE, RATE, clean=NOISE)
    assert handed == [None] * 4
    assert beside_an_oracle.needs == "clean"


@pytest.fixture(scope="module")
def unmasked(data):
    """Clips of the background speakers to train on, and clips of other speakers."""
    table = pd.read_csv(data / "librispeech_split.csv").groupby(["split", "speaker"]).head(4)
    return [
        [corrupt.Clip(*soundfile.read(data / path, 4 * RATE, dtype="float32")) for path in paths]
        for paths in (table["path"][table["split"] == split] for split in ("background", "enrol"))
    ]


@pytest.mark.parametrize("text", ["mask_detector", "band_pass+mask_detector:mfcc"])
def test_the_detector_tells_muffled_speech_from_plain(text, unmasked):
    training, plain = unmasked
    muffle = corrupt.enhancer("band_pass:20,high_hz=800")
    muffled = [corrupt.Clip(muffle(clip.samples, RATE), RATE) for clip in plain]
    unfitted = corrupt.enhancer(text)
    detector = pickle.loads(pickle.dumps(unfitted.fit(iter(training))))
    scores, flagged = zip(*map(detector.detect, plain + muffled), strict=True)
    found = detection_metrics(scores, flagged, [False] * len(plain) + [True] * len(muffled))
    assert found["auc"] > 0.9 and found["accuracy"] > 0.7
    assert np.mean(flagged[: len(plain)]) < 0.15
    assert unfitted.learns
    with pytest.raises(corrupt.CorruptError, match="fitted"):
        unfitted(NOISE, RATE)


def test_only_flagged_clips_go_through_peak_norm(unmasked):
    training, _ = unmasked
    detector = corrupt.enhancer("mask_detector").fit(training)
    ordinary = min(training, key=detector.detect)
    assert np.array_equal(detector.run(ordinary), ordinary.samples)
    whistle = 0.01 * np.sin(np.arange(RATE))
    assert np.abs(detector(whistle, RATE)).max() == pytest.approx(10 ** (-6 / 20))
    with pytest.raises(corrupt.CorruptError, match="needs 10 training clips"):
        detector.fit(training[:3])


def test_detection_metrics_of_a_case_worked_out_by_counting():
    found = detection_metrics([0.9, 0.8, 0.3, 0.2, 0.1], [1, 1, 0, 0, 0], [1, 0, 1, 1, 0])
    expected = {"accuracy": 2 / 5, "precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5, "auc": 4 / 6}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    unmasked = detection_metrics([0.1, 0.2], [0, 0], [0, 0])
    assert [unmasked[name] for name in expected] == [1, None, None, None, None]
