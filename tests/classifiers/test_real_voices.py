import csv

import numpy as np
import soundfile

from corrupt.audio.clip import Clip
from corrupt.classifiers.classifier import CLASSIFIERS, Example
from corrupt.features.fusion import feature


def test_the_default_system_recognises_speakers_across_sessions(data):
    mfcc, splits = feature("mfcc"), {"background": [], "enrol": [], "test": []}
    for row in csv.DictReader((data / "librispeech_split.csv").read_text().splitlines()):
        clip = Clip(*soundfile.read(data / row["path"], dtype="float32"))
        splits[row["split"]].append(Example(mfcc.extract(clip), row["speaker"]))
    scorer = CLASSIFIERS.build("gmm_ubm").fit(splits["background"]).enrol(splits["enrol"])
    scores = scorer.score(splits["test"])

    names = sorted({example.speaker for example in splits["enrol"]})
    targets = np.array([[test.speaker == name for name in names] for test in splits["test"]])
    assert (scores.argmax(axis=1) == targets.argmax(axis=1)).mean() >= 0.88
    threshold = np.quantile(scores[~targets], 1 - 0.075)
    assert (scores[targets] < threshold).mean() <= 0.075
