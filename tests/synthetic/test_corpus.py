import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from corrupt.synthetic.corpus import RATE, speak, utterances


@pytest.fixture(scope="module")
def corpus():
    return {utterance: speak(utterance) for utterance in utterances()}


@pytest.fixture(scope="module")
def table(corpus):
    return pd.DataFrame(list(corpus)).assign(seconds=[len(x) / RATE for x in corpus.values()])


def test_splits_share_no_session_and_background_no_speaker(table):
    assert table.id.is_unique
    assert (table.groupby("session")[["split", "speaker"]].nunique() == 1).all(axis=None)
    assert table.groupby("speaker").session.nunique().min() >= 3
    splits = Counter(table.groupby("speaker").split.agg(lambda split: " ".join(sorted({*split}))))
    assert splits == {"enrol test": 24, "background": 24}


def test_every_test_phrase_was_enrolled_by_every_speaker(table):
    tested = set(table[table.split == "test"].text)
    assert len(tested) == 8
    assert all(
        set(texts) == tested for _, texts in table[table.split == "enrol"].groupby("speaker").text
    )


def test_sizes_and_styles(table):
    seconds = table.groupby("split").seconds.sum().to_dict()
    assert seconds == pytest.approx({"test": 300, "enrol": 480, "background": 600}, rel=0.1)
    emotions = table[table.split == "test"].emotion.value_counts().to_dict()
    assert emotions == {"neutral": 72, "angry": 16, "happy": 16, "sad": 16}


def test_recordings_are_at_speech_level_and_do_not_clip(corpus, p56):
    assert all(x.dtype == np.float32 and np.abs(x).max() < 1 for x in corpus.values())
    assert [p56(x, RATE) for x in list(corpus.values())[::23]] == pytest.approx([-26] * 24, abs=2)


def test_a_recording_depends_on_its_utterance_and_seed_alone(corpus):
    utterance = utterances()[100]
    assert np.array_equal(speak(pickle.loads(pickle.dumps(utterance))), corpus[utterance])
    assert len({speak(utterances(seed)[0]).tobytes() for seed in range(3)}) == 3


def test_pitch_follows_gender_and_style(corpus, table):
    librosa = pytest.importorskip("librosa")

    def pitch_hz(clip):
        loud = librosa.feature.rms(y=clip, frame_length=1024, hop_length=256)[0] > clip.std()
        return np.median(librosa.yin(clip, fmin=55, fmax=400, sr=RATE, frame_length=1024)[loud])

    tests = table[table.split == "test"]
    tests = tests.assign(hz=[pitch_hz(x) for u, x in corpus.items() if u.split == "test"])
    by_gender = tests.groupby("gender").hz.median()
    assert 90 < by_gender["m"] < 140 and 170 < by_gender["f"] < 240
    by_style = (tests.hz / tests.groupby("speaker").hz.transform("median")).groupby(tests.emotion)
    assert list(by_style.median().sort_values().index) == ["sad", "neutral", "angry", "happy"]


def test_the_long_term_spectrum_is_that_of_real_speech(corpus, measures, data):
    real = [
        measures.read(path)[0]
        for path in measures.find_audio(data / "speech/mini-librispeech")[::4]
    ]
    error = measures.third_octaves(list(corpus.values())[::7]) - measures.third_octaves(real)
    assert np.abs(error[measures.BANDS_HZ > 150]).max() < 6


def test_speakers_are_neither_trivial_nor_impossible_to_tell_apart(corpus, measures):
    clean, at_20_db, _, at_0_db = accuracies = np.array(list(measures.accuracies(corpus)))
    assert (clean > 0.78).all() and (clean < 0.98).all()
    assert (at_20_db > 0.4).all() and (at_0_db < 0.3).all()
    assert (np.diff(accuracies, axis=0) < 0).all()
