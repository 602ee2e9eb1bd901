import shlex
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

import corrupt
from corrupt.core.component import OnlySources
from corrupt.datasets.exports.audio import export_clips
from corrupt.datasets.naming import condition_folder
from corrupt.enhancers import series
from corrupt.manifests.build import build_manifest

RATE = 16000
NOISE = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)
MODULE = """
import numpy as np

def halve(samples, rate):
    samples *= 0.5
    return samples[None], rate

halve.files = ["weights.bin"]
halve.single_worker = True

def short(samples, rate): return samples[512:]
def slow(samples, rate): return samples, rate // 2
def nan(samples, rate): return samples * np.nan
def integers(samples, rate): return samples.astype(np.int16)
def forgetful(samples, rate): pass
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "my_denoiser.py").write_text(MODULE)
    (tmp_path / "weights.bin").write_text("1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("my_denoiser", None)


def test_a_functions_own_files_need_no_source_in_a_project(project):
    own = series.enhancer("python:my_denoiser.halve", OnlySources())
    assert [file.name for file in own.files()] == ["weights.bin"]
    with pytest.raises(corrupt.CorruptError, match="under sources"):
        series.enhancer("python:my_denoiser.halve,file=weights.bin", OnlySources())


def test_a_function_gets_a_copy_and_declares_what_it_needs(project):
    own, samples = corrupt.enhancer("python:my_denoiser.halve"), NOISE.copy()
    assert np.array_equal(own(samples, RATE), NOISE / 2)
    assert np.array_equal(samples, NOISE)
    assert [file.name for file in own.files()] == ["weights.bin"]
    assert "my_denoiser" in own.code()
    assert corrupt.enhancer("wiener+python:my_denoiser.halve").single_worker


@pytest.mark.parametrize(
    ("name", "message", "tallied"),
    [
        ("short", "same length", False),
        ("slow", "8000 Hz", False),
        ("integers", "floats", False),
        ("forgetful", "nothing", False),
        ("nan", "NaN", True),
    ],
)
def test_a_functions_output_is_checked(project, name, message, tallied):
    with pytest.raises(corrupt.CorruptError, match=message) as raised:
        corrupt.enhancer(f"python:my_denoiser.{name}")(NOISE, RATE)
    assert isinstance(raised.value, corrupt.ClipError) == tallied


def negating_model(path, shape):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    make = onnx.helper
    x, y = (make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    graph = make.make_graph([make.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8), path)
    return path


@pytest.mark.parametrize("shape", [["time"], [1, "time"], ["batch", 1, "time"]])
def test_an_onnx_model_runs_at_the_clips_rate_or_its_own(shape, tmp_path):
    model = negating_model(tmp_path / "model.onnx", shape)
    assert np.array_equal(corrupt.enhancer(f"onnx:{model}")(NOISE, RATE), -NOISE)
    low, high = np.sin(0.3 * np.arange(4001)), np.sin(2.5 * np.arange(4001))
    narrow = corrupt.enhancer(f"onnx:{model},rate=8000")(low + high, RATE)
    assert np.allclose(narrow[500:-500], -low[500:-500], atol=1e-3)


def test_an_onnx_model_of_fixed_frames_is_refused(tmp_path):
    with pytest.raises(corrupt.CorruptError, match="any length"):
        corrupt.enhancer(f"onnx:{negating_model(tmp_path / 'model.onnx', [1, 512])}")


CONDITION = "noise:awgn,snr=5"


def save(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)


def from_folder(folder, id, condition=CONDITION):
    return corrupt.enhancer(f"folder:{folder}").run(corrupt.Clip(NOISE, RATE, {}, id, condition))


def test_a_folder_is_read_by_the_exports_manifest_whatever_the_suffix(tmp_path):
    save(tmp_path / "corpus/ann/take.1.wav", NOISE)
    (tmp_path / "corpus/table.csv").write_text("id,path\n007,ann/take.1.wav\n")
    manifest = build_manifest(tmp_path / "corpus/table.csv", labelled=False)
    out = tmp_path / "export"
    export_clips(manifest, [corrupt.Clip(NOISE, RATE, {}, "007", CONDITION)], out, "flac")
    [exported] = out.rglob("*.flac")
    save(exported.with_suffix(".wav"), NOISE / 2)
    exported.unlink()
    assert np.allclose(from_folder(out, "007"), NOISE / 2, atol=1e-4)
    moved = (out / "manifest.csv").rename(tmp_path / "moved.csv")
    assert np.allclose(from_folder(f"{out},manifest={moved}", "007"), NOISE / 2, atol=1e-4)


def test_a_folder_without_a_manifest_is_read_by_id(tmp_path):
    folder = tmp_path / condition_folder(CONDITION)
    save(folder / "ann/1.flac", NOISE / 2)
    save(folder / "bob/1.flac", NOISE / 4)
    save(folder / "bob/chapter/short.wav", NOISE[512:])
    save(folder / "bob/slow.wav", NOISE, 8000)
    assert np.allclose(from_folder(tmp_path, "bob/1"), NOISE / 4, atol=1e-4)
    for id, message in {"1": "keep one", "short": "3488 samples", "slow": "8000 Hz"}.items():
        with pytest.raises(corrupt.CorruptError, match=message):
            from_folder(tmp_path, id)
    with pytest.raises(corrupt.ClipError, match="no file for ann/2"):
        from_folder(tmp_path, "ann/2")
    with pytest.raises(corrupt.CorruptError, match="export and enhance 'clean'"):
        from_folder(tmp_path, "ann/1", "clean")


def test_the_command_enhances_a_file_and_guards_its_inputs(cli, tmp_path):
    save(tmp_path / "in.wav", NOISE)
    save(tmp_path / "clean.wav", NOISE)
    cli("enhance", "in.wav", "out.flac", "band_pass", "peak_norm", cwd=tmp_path)
    assert np.abs(soundfile.read(tmp_path / "out.flac")[0]).max() == pytest.approx(0.501, abs=1e-3)
    for message, arguments in {
        "give --clean": "out.wav nlms:reference=clean",
        "does not use --clean": "out.wav wiener --clean clean.wav",
        "never overwritten": "clean.wav nlms:reference=clean --clean clean.wav",
        "--training": "out.wav mask_detector",
        "is several enhancers": "out.wav 'wiener peak_norm'",
    }.items():
        words = shlex.split(arguments)
        assert message in cli("enhance", "in.wav", *words, cwd=tmp_path, fails=True)


def test_the_command_pairs_a_folder_with_its_references(cli, tmp_path):
    for name, noise in {"ann/1.wav": NOISE, "bob/1.wav": NOISE[::-1]}.items():
        save(tmp_path / "in" / name, noise)
    shutil.copytree(tmp_path / "in", tmp_path / "noise")
    cli("enhance", "in", "out", "nlms:0.5,reference=noise", "--noise", "noise", cwd=tmp_path)
    for name in ("ann/1.wav", "bob/1.wav"):
        assert np.abs(soundfile.read(tmp_path / "out" / name)[0][2000:]).max() < 1e-3
    records = pd.read_parquet(tmp_path / "out/records.parquet")["record"]
    assert records.str.contains('"reference": "noise"').all()
