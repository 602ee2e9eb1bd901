import pandas as pd
import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.trials import read_trials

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
        ("00002 00002 target\n00002 00002 maybe", "row 2: target 'maybe' is no label"),
        ("\n", "lists no trials"),
    ],
)
def test_a_wrong_list_is_refused(tmp_path, text, message):
    with pytest.raises(CorruptError, match=message):
        trials(tmp_path, text)
