import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from corrupt.core.errors import CorruptError
from corrupt.manifests.utterance import utterances


def stretches(frame):
    return [(u.id, u.speaker, u.start, u.end, u.channel) for u in utterances(frame)]


def test_a_csv_with_other_spellings(record, manifest_of):
    record("lists/é/a.wav", "b.wav", seconds=1)
    text = (
        "File;Speaker ID;Start (ms);End (ms);Mask;Distance;Sex;Room\n"
        "é\\a.wav;007;250;500;N-95;45 cm;Female;Hall 1\n"
        "..\\b.wav;NA;;;No mask;0,9;M;\n"
    )
    frame = manifest_of("lists/t.csv", text, split="none")
    assert stretches(frame) == [
        ("b", "NA", None, None, None),
        ("é/a-0000250-0000500", "007", 0.25, 0.5, None),
    ]
    assert frame.iloc[:, 12:].to_dict("list") == {
        "gender": ["m", "f"],
        "mask": ["none", "n95"],
        "distance": [0.9, 0.45],
        "room": ["", "Hall 1"],
    }


def test_a_distance_of_45_needs_its_unit(manifest_of):
    with pytest.raises(CorruptError, match="row 2: distance '45' needs a unit"):
        manifest_of("t.csv", "path,speaker,distance\na.wav,x,45\n")


def test_a_users_parquet_keeps_the_types_of_other_columns(record, manifest_of):
    root = record("a.wav")
    pd.DataFrame({"Path": ["a.wav"], "speaker": [7], "age": [31]}).to_parquet(root / "t.parquet")
    frame = manifest_of("t.parquet", split="none")
    assert frame[["speaker", "age"]].to_numpy().tolist() == [["7", 31]]


def test_nemo(record, manifest_of):
    root = record("x/a.wav", "x/b.wav", seconds=1.004)
    lines = [
        {"audio_filepath": str(root / "x/a.wav"), "duration": 0.5, "label": 7},
        {"audio_filepath": str(root / "x/a.wav"), "offset": 0.6, "duration": 0.2, "label": "007"},
        {"audio_filepath": str(root / "x/b.wav"), "offset": None, "duration": 1.0, "label": 7},
    ]
    assert stretches(manifest_of("t.json", "\n".join(map(json.dumps, lines)), split="none")) == [
        ("a-0000000-0000500", "7", 0.0, 0.5, None),
        ("a-0000600-0000800", "007", 0.6, 0.8, None),
        ("b", "7", None, None, None),
    ]


def test_speechbrain_counts_in_samples(record, manifest_of):
    root = record("audio/a.wav", seconds=1)
    text = "ID,duration,wav,start,stop,spk_id\nu1, 1.0, $data_root/a.wav, 2000, 6000, s\n"
    frame = manifest_of("save/t.csv", text, split="none", root=root / "audio")
    assert stretches(frame) == [("u1", "s", 0.25, 0.75, None)]


def test_kaldi_with_segments_and_paths_from_the_recipe(record, manifest_of):
    root = record("my audio/r.wav", seconds=1)
    files = {
        "wav.scp": "r my audio/r.wav\r\n",
        "segments": "s-1 r 0 0.5\ns-2\tr 0.5 -1\n",
        "utt2spk": "s-1 s\ns-2 s\n",
        "spk2gender": "s f\n",
        "text": "s-1 two words\ns-2\n",
    }
    (root / "data/dev").mkdir(parents=True)
    for name, text in files.items():
        (root / "data/dev" / name).write_text(text)
    frame = manifest_of("data/dev", split="none")
    assert stretches(frame) == [("s-1", "s", 0.0, 0.5, None), ("s-2", "s", 0.5, 1.0, None)]
    assert [u.text for u in utterances(frame)] == ["two words", None]
    assert frame["gender"].tolist() == ["f", "f"]


def test_a_command_in_wav_scp_is_never_run(record, manifest_of):
    root = record("a.wav")
    (root / "utt2spk").write_text("u s\nv s\n")
    with pytest.raises(CorruptError, match="is a command"):
        manifest_of("wav.scp", f"u touch {root}/ran |\nv a.wav\n")
    assert not (root / "ran").exists()
    assert manifest_of(split="none", skip_unreadable=True)["id"].tolist() == ["v"]


@pytest.fixture
def lhotse_cuts(record):
    """A stereo file and a pair of mono files, as lhotse describes and cuts them."""
    lhotse = pytest.importorskip("lhotse")
    root = record("stereo.wav", seconds=2, channels=2)
    record("left.wav", "right.wav", seconds=2)
    sources = [
        lhotse.AudioSource("file", [channel], str(root / name))
        for channel, name in enumerate(["left.wav", "right.wav"])
    ]
    recordings = lhotse.RecordingSet.from_recordings(
        [
            lhotse.Recording.from_file(root / "stereo.wav"),
            lhotse.Recording("pair", sources, 8000, 16000, 2.0),
        ]
    )
    segment = lhotse.SupervisionSegment
    supervisions = lhotse.SupervisionSet.from_segments(
        [
            segment("a", "stereo", 0.25, 0.5, 1, speaker="007", custom={"emotion": "Sad"}),
            segment("b", "pair", 1.0, 0.75, 1, speaker="x", text="hello"),
        ]
    )
    (root / "m").mkdir()
    recordings.to_file(root / "m/c_recordings_dev.jsonl.gz")
    supervisions.to_file(root / "m/c_supervisions_dev.jsonl.gz")
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions().to_eager()
    cuts.to_file(root / "cuts.jsonl")
    return cuts


@pytest.mark.parametrize(
    "source", ["m", "m/c_recordings_dev.jsonl.gz", "m/c_supervisions_dev.jsonl.gz", "cuts.jsonl"]
)
def test_what_lhotse_wrote_gives_the_samples_that_lhotse_loads(
    tmp_path, lhotse_cuts, manifest_of, source
):
    frame = manifest_of(source, split="none")
    assert stretches(frame) == [("a", "007", 0.25, 0.75, 1), ("b", "x", 1.0, 1.75, None)]
    assert frame["emotion"][0] == "sad"
    for utterance in utterances(frame):
        np.testing.assert_array_equal(
            utterance.read()[0], lhotse_cuts[utterance.id].load_audio()[0]
        )


def test_audio_that_only_lhotse_can_make_is_refused(tmp_path, lhotse_cuts, manifest_of):
    louder, mixed = lhotse_cuts[0].perturb_volume(2), lhotse_cuts[0].mix(lhotse_cuts[1])
    type(lhotse_cuts).from_cuts([louder, mixed, lhotse_cuts[1]]).to_file(tmp_path / "made.jsonl")
    with pytest.raises(CorruptError, match=r"(?s)2 of 3.*save_audios"):
        manifest_of("made.jsonl", split="none")


def test_a_channel_and_stretch_are_read_as_listed(record, manifest_of):
    root = record("a.wav", seconds=1, channels=2)
    frame = manifest_of("t.csv", "path,speaker,start,end,channel\na.wav,s,.1,.3,1", split="none")
    expected = soundfile.read(root / "a.wav", dtype="float32")[0][800:2400, 1]
    np.testing.assert_array_equal(utterances(frame)[0].read()[0], expected)
    assert frame["duration"][0] == 0.2
    assert json.dumps(utterances(frame)[0].identity[1:]) == "[0.1, 0.3, 1]"
