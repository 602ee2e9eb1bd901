import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.collections import collection_files


def found(root, names, role):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {kind: [p.name for p in paths] for kind, paths in collection_files(root, role).items()}


def test_musan_by_kind(data):
    kinds = collection_files(data / "musan_layout", "noise")
    assert {kind: len(files) for kind, files in kinds.items()} == {
        "music": 3,
        "noise": 3,
        "speech": 7,
    }
    with pytest.raises(CorruptError, match="holds noises, and no response"):
        collection_files(data / "musan_layout", "response")


def test_a_demand_scene_is_one_noise(tmp_path):
    scenes = ["TBUS_16k/TBUS", "TBUS_48k/TBUS", "renamed"]
    names = [f"{scene}/ch{channel:02}.wav" for scene in scenes for channel in range(1, 17)]
    assert found(tmp_path, [*names, "book/ch01.wav", "book/ch02.wav", "own.wav"], "noise") == {
        "TBUS_16k": ["ch01.wav"],
        "renamed": ["ch01.wav"],
        "book": ["ch01.wav", "ch02.wav"],
        "": ["own.wav"],
    }


def test_rirs_noises_are_told_apart(tmp_path):
    names = [
        "RIRS_NOISES/pointsource_noises/noise-free-sound-0000.wav",
        "RIRS_NOISES/real_rirs_isotropic_noises/RVB2014_type1_noise_largeroom1_1.wav",
        "RIRS_NOISES/real_rirs_isotropic_noises/air_type1_air_binaural_office_0_1.wav",
        "RIRS_NOISES/simulated_rirs/smallroom/Room001/Room001-00001.wav",
    ]
    assert found(tmp_path, names, "noise") == {
        "pointsource_noises": ["noise-free-sound-0000.wav"],
        "real_rirs_isotropic_noises": ["RVB2014_type1_noise_largeroom1_1.wav"],
    }
    assert found(tmp_path, names, "response") == {
        "real_rirs_isotropic_noises": ["air_type1_air_binaural_office_0_1.wav"],
        "simulated_rirs": ["Room001-00001.wav"],
    }


def test_a_folder_without_audio_is_refused(tmp_path):
    with pytest.raises(CorruptError, match="no audio files"):
        found(tmp_path, ["README"], "noise")
