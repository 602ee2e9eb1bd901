import pandas as pd
import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.trials import enrolment_of, read_trials, trials_digest

IDS = ["wav/id1/a-b/00001", "wav/id1/c_d/00001", "wav/id2/e/00002"]
MANIFEST = pd.DataFrame(
    {"id": IDS, "path": [f"/vox/{id}.m4a" for id in IDS], "speaker": ["id1", "id1", "id2"]}
)


def trials(tmp_path, text):
    (tmp_path / "trials").write_bytes(text.encode())
    return read_trials(tmp_path / "trials", MANIFEST)


@pytest.mark.parametrize(
    "form",
    [
        "1 {0}.wav {1}.wav\n0 {0}.wav {2}.wav\n",
        "\ufeff{0}\t{1}  target\r\n\r\n{0} {2} NonTarget",
        "{0} {1}\n{0} {2}\n",
        "Enroll;Test;Label\n{0};{1};TRUE\n{0};{2};FALSE\n",
        "target, test, enrol\r\n1.0, {1}, {0}\r\n0.0, {2}, {0}\r\n",
        "Our trials\rtest|Enrollment|label\r{1}|{0}|target\r{2}|{0}|non-target",
        "True {0} {1}\nFalse {0} {2}\n",
    ],
)
@pytest.mark.parametrize(
    "names",
    [IDS, *([id[4:].replace("/", separator) for id in IDS] for separator in "/-\\")],
)
def test_forms_and_spellings(tmp_path, form, names):
    assert trials(tmp_path, form.format(*names)).to_dict("list") == {
        "enrol": [IDS[0], IDS[0]],
        "test": IDS[1:],
        "target": [True, False],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("enrol,test\nid1/a-b/00001,\n", "row 2: test '' names no utterance"),
        ("1 00001.wav 00002.wav", r"00001\.wav may be wav/id1/a-b/00001 or wav/id1/c_d/00001"),
        ("1 id9/e/00002.wav 00002", "1 of 2 utterances are not in the manifest, such as id9/e"),
        ("1 00002 00002\n\n1 00002", "line 3"),
        ("00002 00002 target\n00002 00002 maybe", "row 2: label 'maybe' is no label"),
        ("\n", "lists no trials"),
    ],
)
def test_a_wrong_list_is_refused(tmp_path, text, message):
    with pytest.raises(CorruptError, match=message):
        trials(tmp_path, text)


CLIPS = pd.DataFrame({"id": ["a/1", "a/2", "a/3", "b/1", "b/2", "b/3"]}).assign(
    path=lambda rows: "/c/" + rows["id"] + ".flac", speaker=lambda rows: rows["id"].str[0]
)


def test_a_label_that_the_speakers_deny_is_an_error(tmp_path):
    with pytest.raises(CorruptError, match=r"row 2: .* target, but its speakers are id1 and id2"):
        trials(tmp_path, "1 {0} {1}\n1 {0} {2}".format(*IDS))
    listed = pd.DataFrame({"enrol": "a/1", "test": ["a/2", "b/1"], "target": [True, False]})
    unknown = CLIPS.assign(speaker=CLIPS["id"])  # as in Kaldi's test sets
    assert read_trials(listed, unknown)["target"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("split", "expected"),
    [(None, ["a/1", "a/2", "b/1", "b/2"]), (["enrol", "test", "test"] * 2, ["a/1", "b/1"])],
)
def test_a_speaker_is_enrolled_on_no_tested_clip(split, expected):
    manifest = CLIPS.assign(split=split)
    read = read_trials(pd.DataFrame({"model": [*"aab"], "test": ["a/3", "b/3", "b/3"]}), manifest)
    assert read["target"].tolist() == [True, False, True]
    clips = enrolment_of(read, manifest)
    assert clips.to_dict("list") == {"model": [id[0] for id in expected], "id": expected}
    with pytest.raises(CorruptError, match="model a has no clip that is not tested"):
        read_trials(pd.DataFrame({"enrol": "a", "test": CLIPS["id"]}), CLIPS)


@pytest.mark.parametrize(
    "text",
    [
        "m a/1.wav a/2.wav\nn b/1.wav\nunused c/9.wav\n",  # spk2utt, CN-Celeb
        "a/1 m\na/2 m\nb/1 n\n",  # utt2spk
        "m a/1.flac\r\nm a/2.flac\r\nn b/1.flac\r\n",  # SITW
        "modelid\tsegmentid\tside\nm\ta/1.sph\ta\nm\ta/2.sph\ta\nn\tb/1.sph\ta\n",  # NIST SRE
        "m a/1,a/2\nn b/1\n",  # ASVspoof
        "m a/1,a/2\nn b/1,b/1\n",
        "\ufeffm;a/1;a/2\nn;b/1;\n",
    ],
)
def test_enrolment_maps(tmp_path, text):
    (path := tmp_path / "map").write_bytes(text.encode())
    read = read_trials(pd.DataFrame({"enrol": [*"mn"], "test": "a/3"}), CLIPS, enrolment=path)
    assert read.to_dict("list") == {"enrol": [*"mn"], "test": ["a/3"] * 2, "target": [True, False]}
    clips = enrolment_of(read, CLIPS, path)
    assert clips.to_dict("list") == {"model": [*"mmn"], "id": ["a/1", "a/2", "b/1"]}


def test_a_wrong_map_is_refused():
    listed = pd.DataFrame({"enrol": ["m"], "test": ["a/3"]})
    with pytest.raises(CorruptError, match="m is enrolled on clips of several speakers"):
        read_trials(listed, CLIPS, enrolment={"m": ["a/1", "b/1"]})
    with pytest.raises(CorruptError, match="enrols none of the trials' models, such as m"):
        read_trials(listed, CLIPS, enrolment={"n": ["a/1"]})


def test_a_side_picks_its_channel(tmp_path):
    calls = pd.DataFrame(
        {"id": ["call-ch0", "call-ch1", "e"], "path": ["/call.sph", "/call.sph", "/e.sph"]}
    ).assign(speaker=[*"abb"], channel=pd.array([0, 1, None]), channels=[2, 2, 1])
    listed = pd.DataFrame({"modelid": "e", "segmentid": "call.sph", "side": [*"ba"]})
    assert read_trials(listed, calls)["test"].tolist() == ["call-ch1", "call-ch0"]


def test_names_that_are_numbers_or_look_like_a_header(tmp_path):
    manifest = pd.DataFrame({"id": ["84", "85", "utt1", "utt2"], "path": "", "speaker": "s"})
    for text in ("84 85 1", "1 84 85", "84 85 target", "84 85", "utt1 utt2 target"):
        (tmp_path / "t").write_text(text)
        read = read_trials(tmp_path / "t", manifest)
        assert read["enrol"].tolist() == ["84" if "84" in text else "utt1"]


def test_the_digest_of_trials_is_the_one_in_stored_results_whatever_names_go_unused():
    enrol = pd.Categorical(["ann", "bob", "ann"], ["zoe", "bob", "ann"])
    assert (
        trials_digest(enrol, pd.Categorical(["x.wav", "y", "y"]), [1, 0, 0]) == "eaac8d4e5a936a42"
    )
