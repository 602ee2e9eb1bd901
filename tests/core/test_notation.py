import random

import pytest

from corrupt.core.errors import CorruptError
from corrupt.core.notation import Spec, join_chain, parse_range, split_chain, split_joined


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("evc", Spec("evc")),
        ("pitch:-4", Spec("pitch", "-4")),
        ("noise:awgn,snr=0..20", Spec("noise", "awgn", {"snr": "0..20"})),
        ("nlms:reference=clean, order=4", Spec("nlms", None, {"reference": "clean", "order": "4"})),
        (r"noise:C:\noise,snr=5", Spec("noise", r"C:\noise", {"snr": "5"})),
        ("noise:../my noise/a+b,c.wav,snr=5", Spec("noise", "../my noise/a+b,c.wav", {"snr": "5"})),
        ("onnx:hf://org/name", Spec("onnx", "hf://org/name")),
    ],
)
def test_parsing(text, spec):
    assert Spec.parse(text) == spec


def test_a_parameter_given_twice_is_refused():
    with pytest.raises(CorruptError, match="twice"):
        Spec.parse("noise:awgn,snr=5,snr=10")


def test_a_chain_keeps_backslashes_and_quoted_spaces():
    chain = r'rir:C:\a#1.wav noise:"my noise",snr=5'
    assert split_chain(chain) == [r"rir:C:\a#1.wav", "noise:my noise,snr=5"]


def test_any_steps_survive_being_joined_and_split():
    rng = random.Random(0)
    for _ in range(300):
        steps = ["".join(rng.choices("ab '\"\\#:,=é", k=rng.randint(1, 8))) for _ in range(3)]
        assert split_chain(join_chain(steps)) == steps


def test_plus_joins_only_before_a_known_name():
    known = {"onnx", "mfcc"}.__contains__
    assert split_joined("onnx:a+b.onnx+mfcc:13", known) == ["onnx:a+b.onnx", "mfcc:13"]


def test_ranges():
    assert parse_range("-5..2.5") == (-5, 2.5)
    assert parse_range("../5") is None
    with pytest.raises(CorruptError, match=r"write 0\.\.20"):
        parse_range("20..0")


@pytest.mark.parametrize(
    "text", ["noise:,snr=5", "room:random,noise=", "noise:babble,corpus=,snr=5"]
)
def test_an_empty_value_does_not_become_the_default(text):
    with pytest.raises(CorruptError, match="empty value"):
        Spec.parse(text)
