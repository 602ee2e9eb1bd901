import shutil

import pandas as pd
import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.build import build_manifest


def labels(frame, *columns):
    return frame[list(columns)].fillna("").to_numpy().tolist()


def test_speaker_folders_with_bystanders(record, manifest_of):
    root = record("wav/007/a.wav", "wav/007/b.WAV", "wav/NA/monday/a.flac", "wav/NA/friday/x/a.wav")
    for name in (".DS_Store", "wav/007/._a.wav", "wav/007/a.txt"):
        (root / name).write_text("not audio")
    assert labels(manifest_of(), "id", "speaker", "session") == [
        ["wav/007/a", "007", ""],
        ["wav/007/b", "007", ""],
        ["wav/NA/friday/x/a", "NA", "friday"],
        ["wav/NA/monday/a", "NA", "monday"],
    ]


def test_folders_named_after_splits_are_the_split(record, manifest_of):
    record("enroll/ann/1.wav", "test/ann/2.wav", "background/bob/1.wav")
    expected = [["bob", "background"], ["ann", "enrol"], ["ann", "test"]]
    assert labels(manifest_of(), "speaker", "split") == expected


def test_librispeech(record, manifest_of):
    root = record("dev-clean/84/121123/84-121123-0000.flac")
    (root / "dev-clean/84/121123/84-121123.trans.txt").write_text("84-121123-0000 GO DO YOU\n")
    (root / "SPEAKERS.TXT").write_text(";ID |SEX\n84   | F | dev-clean | 8.02 | |A|B\n")
    frame = manifest_of("dev-clean", split="none")
    assert labels(frame, "speaker", "session", "gender", "text") == [
        ["84", "121123", "f", "GO DO YOU"]
    ]


def test_timit_with_every_file_twice(record, manifest_of):
    names = ["data/TRAIN/DR1/FCJF0/SA1.WAV", "data/TEST/DR2/MABW0/SA1.WAV"]
    record(*names, format="NIST")
    record(*(f"{name}.wav" for name in names))
    frame = manifest_of(split="none")
    assert labels(frame, "id", "speaker", "gender", "text") == [
        ["data/TEST/DR2/MABW0/SA1", "MABW0", "m", "SA1"],
        ["data/TRAIN/DR1/FCJF0/SA1", "FCJF0", "f", "SA1"],
    ]


def test_voxceleb(record, manifest_of):
    root = record("wav/id10001/-1z_cI/00001.wav", "dev/aac/id00012/21Uxsk/00001.wav")
    (root / "vox1_meta.csv").write_text("ID\tName\tGender\nid10001\tA.J._B\tm\tIreland\tdev\n")
    (root / "vox2_meta.csv").write_text("ID ,Face ,Gender ,Set\nid00012 ,n000012 ,f ,dev \n")
    expected = [["id00012", "21Uxsk", "f"], ["id10001", "-1z_cI", "m"]]
    assert labels(manifest_of(split="none"), "speaker", "session", "gender") == expected


def test_vctk_keeps_both_microphones_on_one_side(record, manifest_of):
    takes = [(s, n, mic) for s in ("p225", "s5") for n in range(1, 7) for mic in (1, 2)]
    root = record(*(f"wav48_silence_trimmed/{s}/{s}_00{n}_mic{mic}.flac" for s, n, mic in takes))
    (root / "speaker-info.txt").write_text("ID AGE GENDER\n225  23  F  English\ns5 22 M British\n")
    (root / "txt/p225").mkdir(parents=True)
    (root / "txt/p225/p225_001.txt").write_text("Please call Stella.\n")
    frame = manifest_of()
    assert labels(frame, "gender", "microphone", "text")[0] == ["f", "mic1", "Please call Stella."]
    assert frame.groupby(["speaker", "recording"])["split"].nunique().max() == 1
    assert frame["split"].value_counts().to_dict() == {"enrol": 12, "test": 12}


def test_ravdess_with_the_tree_twice(record, manifest_of):
    record(*(f"{top}Actor_12/03-01-06-01-02-01-12.wav" for top in ("", "audio_speech/")))
    assert labels(manifest_of(split="none"), "speaker", "gender", "emotion", "text") == [
        ["12", "f", "fearful", "Dogs are sitting by the door"]
    ]


def test_common_voice_with_an_unbalanced_quote(record, manifest_of):
    root = record("clips/a.mp3", "clips/b.mp3", "clips/unvalidated.mp3")
    rows = ["client_id\tpath\tsentence\tgender", 'x\ta.mp3\t"So\tmale_masculine', "y\tb.mp3\tNo\t"]
    (root / "validated.tsv").write_text("\n".join(rows))
    expected = [["a", "x", '"So', "m"], ["b", "y", "No", ""]]
    assert labels(manifest_of(split="none"), "id", "speaker", "text", "gender") == expected


def test_the_languages_of_common_voice_are_not_taken_for_speakers(record, manifest_of):
    for language in ("en", "de"):
        (record(f"{language}/clips/a.mp3") / language / "validated.tsv").touch()
    with pytest.raises(CorruptError, match="one Common Voice language"):
        manifest_of()


def test_a_pattern_for_masked_recordings_enrols_unmasked_and_close(record, manifest_of):
    cells = ["none_Phone_close", "None_wired_90cm", "N95_cellphone_0.45"]
    record(*(f"{who}/{cell}_{n}.wav" for who in "ab" for cell in cells for n in (1, 2)), "a/x.flac")
    frame = manifest_of(layout="{speaker}/{mask}_{microphone}_{distance}_{take}.wav")
    counts = frame.value_counts(["split", "mask", "microphone", "distance"]).to_dict()
    assert counts == {
        ("enrol", "none", "phone", 0.1): 2,
        ("test", "none", "phone", 0.1): 2,
        ("test", "none", "wired", 0.9): 4,
        ("test", "n95", "phone", 0.45): 4,
    }


def test_files_that_do_not_fit_are_listed(record, manifest_of):
    record("ann/1.wav", "stray.wav")
    with pytest.raises(CorruptError, match=r"stray\.wav: does not fit the layout 'speakers'"):
        manifest_of()
    with pytest.raises(CorruptError, match="do not fit the layout 'timit'"):
        manifest_of(layout="TIMIT")
    with pytest.raises(CorruptError, match="did you mean 'voxceleb'"):
        manifest_of(layout="voxceleb2")


def test_unlabelled_audio_needs_no_speakers(record):
    frame = build_manifest(record("a.wav", "a.flac", "deep/b.wav"), labelled=False)
    assert frame["id"].tolist() == ["a_flac", "a_wav", "deep/b"]
    assert frame[["speaker", "split"]].isna().all(axis=None)


@pytest.mark.parametrize("corpus", ["an4", "emodb", "librispeech-test-clean", "mini-librispeech"])
def test_real_corpora_agree_with_their_own_list(data, corpus):
    truth = pd.read_csv(data / "speech/utterances.csv", dtype={"speaker": str, "chapter": str})
    truth = truth[truth["corpus"] == corpus].sort_values("path")
    frame = build_manifest(data / "speech" / corpus)
    assert frame["path"].tolist() == [str(data / path) for path in truth["path"]]
    assert labels(frame, "speaker", "session") == labels(truth, "speaker", "chapter")
    assert frame["duration"].tolist() == pytest.approx(truth["seconds"].tolist(), abs=1e-3)
    if corpus == "emodb":
        assert labels(frame, "gender", "emotion") == labels(truth, "gender", "emotion")
    sides = set(frame.groupby("speaker")["split"].agg(frozenset))
    assert sides == {frozenset(["background"]), frozenset(["enrol", "test"])}
    if corpus == "librispeech-test-clean":
        assert frame.groupby(["speaker", "session"])["split"].nunique().max() == 1


def test_the_same_corpus_elsewhere_has_the_same_ids_and_split(record, manifest_of):
    root = record(*(f"here/{who}/{n}.wav" for who in "abcde" for n in range(4)))
    shutil.copytree(root / "here", root / "else/where")
    here, there = (manifest_of(name).drop(columns="path") for name in ("here", "else/where"))
    pd.testing.assert_frame_equal(here, there)
