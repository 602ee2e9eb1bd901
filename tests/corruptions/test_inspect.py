import numpy as np
import pytest
import soundfile
from PIL import Image

from corrupt import Clip, CorruptError
from corrupt.report.inspection import draw_picture, level_table, loudest_density_db


def rows(table):
    return {line[:20].strip(): line[20:].split() for line in table.splitlines()}


def test_levels_are_those_of_the_itu_test_signal(cli, tmp_path):
    n = np.arange(64000)
    bursts = 0.1 * np.sin(2 * np.pi * 1000 * n / 16000) * (n % 16000 < 8000)
    soundfile.write(tmp_path / "in.wav", bursts, 16000)
    steps = ["gain:-6.0206", "handset:none,rate=8000"]
    table = rows(cli("inspect", "in.wav", *steps, "--picture", "out.png", cwd=tmp_path))
    assert table["rate, Hz"] == ["16000", "8000"] and table["duration, s"] == ["4.000", "4.000"]
    assert table["peak, dBFS"][0] == "-20.00" and table["RMS, dBov"] == ["-26.02", "-32.04"]
    assert float(table["active (P.56), dBov"][0]) == pytest.approx(-24.95, abs=0.02)
    assert float(table["activity, %"][0]) == pytest.approx(78.1, abs=0.3)
    assert Image.open(tmp_path / "out.png").size == (1200, 800)


def test_inspect_shows_what_apply_writes(cli, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.sin(np.arange(8000.0)) / 4, 8000)
    arguments = ["gain:-30..0", "--seed", 3]
    cli("apply", "in.wav", "out.wav", *arguments, cwd=tmp_path)
    shown = rows(cli("inspect", "in.wav", *arguments, cwd=tmp_path))["RMS, dBov"][1]
    written = 20 * np.log10(soundfile.read(tmp_path / "out.wav")[0].std())
    assert float(shown) == pytest.approx(written, abs=0.01)


def test_densities_are_calibrated():
    # A Hann window of 32 ms spreads a tone over 1.5 bins of 31.25 Hz.
    tone = Clip(np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000).astype(np.float32), 16000)
    assert loudest_density_db(tone) == pytest.approx(10 * np.log10(0.5 / 46.875), abs=0.05)


def test_a_short_silence(tmp_path):
    clips = {"": Clip(np.zeros(160, np.float32), 8000, id="$_$")}
    assert rows(level_table(clips))["active (P.56), dBov"] == ["none"]
    draw_picture(clips, tmp_path / "silence.svg")
    assert (tmp_path / "silence.svg").read_text().startswith("<?xml")
    with pytest.raises(CorruptError, match=r"written as \.png"):
        draw_picture(clips, tmp_path / "silence.wav")
