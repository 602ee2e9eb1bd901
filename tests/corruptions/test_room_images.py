import numpy as np
import pyroomacoustics as pra
import pytest
from scipy import signal

from corrupt import CorruptError, impulse_response
from corrupt.corruptions.rooms.images import Shoebox
from corrupt.corruptions.rooms.materials import absorption, lining, materials


def reference(size, source, microphone, lined, rate, max_order):
    room = pra.ShoeBox(size, fs=rate, materials=lined, max_order=max_order)
    room.add_source(source).add_microphone(microphone).compute_rir()
    return room.rir[0][0]


def error_db(ours, theirs):
    return 10 * np.log10(np.sum((ours - theirs) ** 2) / np.sum(theirs**2))


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_random_rooms_agree_with_pyroomacoustics(rate):
    rng = np.random.default_rng(rate)
    for material in ["brickwork", *rng.choice(list(materials()), 8)]:
        size = rng.uniform([3, 3, 2], [15, 15, 5])
        source, microphone = rng.uniform(0.05, 0.95, (2, 3)) * size
        ours = impulse_response(size, source, microphone, material, rate)
        theirs = reference(size, source, microphone, pra.Material(material), rate, 17)
        assert ours.dtype == np.float32
        assert error_db(ours, theirs) < -50, material


@pytest.mark.parametrize("max_order", [1, 2, 5, 60])
def test_other_orders_agree_with_pyroomacoustics(max_order):
    places = [9, 7, 3], [2.1, 3.3, 1.6], [6.2, 4.1, 1.2]
    theirs = reference(*places, pra.Material("brickwork"), 16000, max_order)
    assert error_db(impulse_response(*places, max_order=max_order), theirs) < -50


def test_walls_floor_and_ceiling_each_have_their_material():
    places = [6, 5, 3], [1.1, 3.3, 0.6], [4.2, 1.4, 2.2]
    walls = dict.fromkeys(["east", "west", "north", "south"], "wooden_lining")
    lined = pra.make_materials(**walls, floor="carpet_cotton", ceiling="glass_window")
    room = Shoebox(places[0], lining(["wooden_lining", "carpet_cotton", "glass_window"], 7), 16000)
    assert error_db(room.up_to_order(*places[1:], 20), reference(*places, lined, 16000, 20)) < -50


def test_a_response_of_given_length_holds_every_image_in_that_time():
    # The direct path is exactly 100 samples long, so that both responses share their grid.
    size, source, microphone = [5, 4, 2], [1, 1.5, 1.2], [1 + 100 * 343 / 16000, 1.5, 1.2]
    ours = Shoebox(size, lining(["brickwork"] * 3, 7), 16000).lasting(source, microphone, 0.4)
    theirs = reference(size, source, microphone, pra.Material("brickwork"), 16000, 90)
    # The two end at different times, and so differ in what their 10 Hz high-pass leaves.
    audible = signal.butter(8, 300, "high", fs=16000, output="sos")
    both = signal.sosfilt(audible, [ours.taps[:6400], theirs[100:6500]])
    assert error_db(*both[:, 400:]) < -50
    assert error_db(*both[:, 6000:]) < -45
    pulse = ours.taps[ours.delay] - ours.taps[ours.delay - 1]  # on the slow drift of the decay
    assert pulse == pytest.approx(16000 / 34300, rel=0.005)


def test_every_material_has_the_bands_that_pyroomacoustics_gives_it():
    bank = pra.ShoeBox([3, 3, 3], fs=48000).octave_bands
    for name in materials():
        assert absorption(name, 8) == pytest.approx(bank(**pra.Material(name).energy_absorption))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": [7, 1, 1]}, "source .* not inside"),
        ({"microphone": [1, np.nan, 1]}, "microphone .* not inside"),
        ({"microphone": [1, 1, 1]}, "same place"),
        ({"size": [6, 4]}, "three numbers"),
        ({"material": "brikwork"}, "did you mean 'brickwork'"),
        ({"max_order": -1}, "max_order"),
        ({"rate": 0}, "rate"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    good = {"size": [6, 4, 3], "source": [1, 1, 1], "microphone": [2, 2, 2]}
    with pytest.raises(CorruptError, match=message):
        impulse_response(**{**good, **change})


def test_rounding_does_not_move_the_direct_sound():
    room = Shoebox([6, 4, 3], lining(["brickwork"] * 3, 7), 16000)
    first, *others = (
        room.lasting([1.3 + n * 1e-15, 1.1, 1.7], [4.1, 2.9, 1.2], 0.02).taps for n in range(30)
    )
    assert max(np.abs(taps - first).max() for taps in others) < 1e-6
