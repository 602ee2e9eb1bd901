import json
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import soundfile

from corrupt import Chain, CorruptError
from corrupt.cli import apply, enhance
from corrupt.datasets.batch import Batch
from corrupt.datasets.mirroring import mirror, usable_clips
from corrupt.engine.pool import Pool
from corrupt.manifests.build import build_manifest
from corrupt.manifests.stored import write_manifest


@pytest.fixture
def folder(tmp_path, utterances):
    for name, samples in zip(["a/x.wav", "a/y.v1.flac", "b é/x.WAV"], utterances, strict=False):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / name, samples, 16000)
    (tmp_path / "in/a/notes.txt").write_text("not audio")
    return tmp_path / "in"


def test_a_folder_is_mirrored_with_records_that_python_reproduces(cli, folder, tmp_path):
    cli("apply", folder, tmp_path / "out", "mask:n95", "noise:pink,snr=0..20", "--seed", 3)
    table = pd.read_parquet(tmp_path / "out/records.parquet")
    assert list(table["path"]) == ["a/x.wav", "a/y.v1.flac", "b é/x.wav"]
    clip = Chain("mask:n95 noise:pink,snr=0..20")(*soundfile.read(folder / "a/x.wav"), "a/x", 3)
    assert json.loads(table["record"][0]) == clip.record
    written, _ = soundfile.read(tmp_path / "out/a/x.wav")
    np.testing.assert_allclose(written, clip.samples, atol=2**-16 + 1e-7)


@pytest.mark.parametrize("source", ["once", "once/records.parquet"])
def test_a_second_pass_keeps_the_first_and_adds_no_second_mask(folder, tmp_path, source):
    apply.command(folder, tmp_path / "once", ["mask:none", "mask:n95"])
    with pytest.raises(CorruptError, match="a/x already wears a mask"):
        apply.command(tmp_path / source, tmp_path / "twice", ["mask:cloth"])
    apply.command(tmp_path / source, tmp_path / "twice", ["mask:none", "gain:-3"])
    enhance.command(tmp_path / "twice", tmp_path / "thrice", ["peak_norm"])
    once, thrice = (pd.read_parquet(tmp_path / n / "records.parquet") for n in ("once", "thrice"))
    assert set(thrice["condition"]) == {"mask:none mask:n95 mask:none gain:-3"}
    second = json.loads(thrice["record"][0])["earlier"]
    assert second["chain"] == "mask:none gain:-3"
    assert second["earlier"] == json.loads(once["record"][0])


def test_a_users_own_record_column_is_no_history(folder, tmp_path):
    (folder / "list.csv").write_text("path,record,condition\na/x.wav,17,Ann's mask:n95\n")
    apply.command(folder / "list.csv", tmp_path / "out", ["mask:cloth"])
    assert list(pd.read_parquet(tmp_path / "out/records.parquet")["condition"]) == ["mask:cloth"]


def test_inputs_are_never_overwritten(cli, folder, tmp_path):
    source, noise = folder / "a/x.wav", shutil.copy(folder / "a/x.wav", tmp_path / "noise.wav")
    before = source.read_bytes()
    (tmp_path / "link").symlink_to(folder / "a")
    (table := tmp_path / "list.csv").write_text("path\nin/a/x.wav\nin/a/y.v1.flac\n")
    assert "never overwritten" in cli("apply", source, tmp_path / "link/x.wav", "evc", fails=True)
    assert "never" in cli("apply", source, noise, f"noise:{noise},snr=5", fails=True)
    assert "never overwritten" in cli("apply", table, tmp_path, "evc", fails=True)
    assert "inside the input" in cli("apply", folder, folder / "out", "evc", fails=True)
    assert source.read_bytes() == noise.read_bytes() == before


def test_a_silent_file_is_named_and_the_rest_are_made(cli, folder, tmp_path):
    soundfile.write(folder / "hush.wav", np.zeros(8000), 16000)
    error = cli("apply", folder, tmp_path / "out", "noise:awgn,snr=5", fails=True)
    assert "hush.wav: the speech is silent" in error
    assert len(pd.read_parquet(tmp_path / "out/records.parquet")) == 3
    assert not (tmp_path / "out/hush.wav").exists()


@pytest.mark.parametrize("command", ["apply", "enhance"])
@pytest.mark.parametrize("damage", [b"", b"not audio", None], ids=["empty", "text", "broken link"])
def test_a_file_that_turns_bad_is_named_and_the_rest_are_made(folder, tmp_path, command, damage):
    def run():
        if command == "apply":
            apply.command(folder, tmp_path / "out", ["gain:0"])
        else:
            enhance.command(folder, tmp_path / "out", ["peak_norm"])

    run()
    (bad := folder / "a/x.wav").unlink()
    bad.symlink_to("gone.wav") if damage is None else bad.write_bytes(damage)
    with pytest.raises(CorruptError, match=r"1 of 3 clips.*\n  a/x.wav: ") as failure:
        run()
    assert "--" not in str(failure.value) and not (tmp_path / "out/a/x.wav").exists()
    assert list(pd.read_parquet(tmp_path / "out/records.parquet")["id"]) == ["a/y.v1", "b é/x"]


def test_a_crash_on_one_clip_does_not_stop_the_rest(folder, tmp_path):
    def work(clip):
        return [clip][clip.id == "a/x"]

    with pytest.raises(CorruptError, match=r"1 of 3 clips.*\n.*a/x.wav: IndexError"):
        mirror(Batch(work), usable_clips(folder)[0], folder, tmp_path / "out", Pool(1))
    assert len(pd.read_parquet(tmp_path / "out/records.parquet")) == 2


def test_files_that_a_manifest_went_without_are_no_failures(folder, tmp_path):
    (folder / "bad.wav").write_text("not audio")
    write_manifest(usable_clips(folder)[0], tmp_path / "manifest.parquet")
    apply.command(tmp_path / "manifest.parquet", tmp_path / "out", ["gain:0"])
    assert len(pd.read_parquet(tmp_path / "out/records.parquet")) == 3


def test_a_manifest_named_like_records_does_not_make_recordings_corrupts(folder, tmp_path):
    apply.command(folder, tmp_path / "out", ["gain:-6"])
    manifest = build_manifest(folder, labelled=False)
    write_manifest(manifest, folder / "records.parquet", relative=True)
    with pytest.raises(CorruptError, match=r"x\.wav.*did not write"):
        apply.command(tmp_path / "out", folder, ["gain:-6"])


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("noise:musan,snr=5", "corrupt fetch musan"),
        ("room:random,rt60=0.2,noise=restaurant", "in place of restaurant"),
        ("noise:babble,snr=5", "corpus=FOLDER"),
        ("noise:restaurant,snr=5|noise:train_pass,snr=5", "in place of train_pass."),
        ("noise:pink,snr=5", None),
    ],
)
def test_a_synthetic_stand_in_is_announced(folder, tmp_path, capsys, step, advice):
    apply.command(folder / "a/x.wav", tmp_path / "out.wav", [step], as_json=True)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["synthetic"] == ("stand-in" in printed.err) == bool(advice)
    assert (advice or "") in printed.err


def test_channels_and_rate(cli, tmp_path, speech, p56):
    stereo, out = tmp_path / "stereo.wav", tmp_path / "out.wav"
    soundfile.write(stereo, np.stack([speech / 4, speech], axis=1), 16000)
    cli("apply", stereo, out, "clean", "--channel", 0)
    assert np.array_equal(soundfile.read(out)[0], soundfile.read(stereo)[0][:, 0])
    assert "channel" in cli("apply", stereo, out, "clean", "--channel", 2, fails=True)

    cli("apply", stereo, tmp_path / "dry.wav", "clean", "--channel", "each", "--rate", 8000)
    cli("apply", stereo, out, "noise:awgn,snr=10", "--channel", "each", "--rate", 8000)
    (dry, _), (mix, rate) = soundfile.read(tmp_path / "dry.wav"), soundfile.read(out)
    assert rate == 8000 and mix.shape[1] == 2
    for speech, noise in zip(dry.T, (mix - dry).T, strict=True):
        assert p56(speech, rate) - 10 * np.log10(np.mean(noise**2)) == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.wav", "out.wav", "evc"], "missing.wav"),
        (["a/x.wav", "out.wav", "mask:n95 noise:awgn,snr=5"], "several steps"),
        (["a/x.wav", "out.wav", "evc agc"], "several corruptions"),
        (["a/x.wav", "out.wav", "python:mine.py:Hum"], "is written models.sv.embed"),
        (["a/x.wav", "out.wav", "python:mine.Hum"], "; put mine.py in "),
        (["a/notes.txt", "out", "evc"], "notes.txt"),
        (["a/x.wav", "out.mp3", "evc"], ".wav or .flac"),
        (["a/x.wav", "out.wav", "mask:n59"], "did you mean 'n95'"),
    ],
)
def test_errors_are_one_line(cli, folder, arguments, message):
    error = cli("apply", *arguments, cwd=folder, fails=True)
    assert message in error and error.count("\n") == 1


def test_no_clip_of_an_earlier_run_passes_for_a_new_one(cli, folder, tmp_path):
    out = tmp_path / "out"
    cli("apply", folder, out, "clean")
    soundfile.write(folder / "a/x.wav", np.zeros(8000), 16000)
    assert "silent" in cli("apply", folder, out, "noise:awgn,snr=5", fails=True)
    assert not (out / "a/x.wav").exists()

    before = (out / "records.parquet").read_bytes()
    assert "y.v1.flac; remove" in cli("apply", folder, out, "clean", "--format", "wav", fails=True)
    assert (out / "records.parquet").read_bytes() == before


def test_a_response_in_a_folder_is_never_overwritten(cli, folder):
    source, response = folder / "b é/x.WAV", folder / "a/x.wav"
    assert "never" in cli("apply", source, response, f"microphone:{folder / 'a'}", fails=True)


def test_a_folder_is_not_written_to_a_file(cli, folder, tmp_path):
    assert "is a folder" in cli("apply", folder, tmp_path / "out.wav", "clean", fails=True)


def test_a_silent_channel_is_named(cli, tmp_path, speech):
    soundfile.write(source := tmp_path / "a.wav", np.stack([speech, 0 * speech], axis=1), 16000)
    arguments = (source, tmp_path / "b.wav", "noise:awgn,snr=5", "--channel", "each")
    assert "a.wav, channel 1: the speech is silent" in cli("apply", *arguments, fails=True)


def test_progress_counts_clips_and_not_the_tasks_that_hold_them(folder, tmp_path, monkeypatch):
    bars = {}

    @contextmanager
    def progress_bar(label, total, unit, count):
        yield
        bars[label] = count(), total, unit

    monkeypatch.setattr("corrupt.engine.progress.progress_bar", progress_bar)
    apply.command(folder, tmp_path / "out", ["gain:-6"], copies=20, jobs=1)
    assert bars == {"headers": (3, 3, "files"), "writing": (60, 60, "clips")}
