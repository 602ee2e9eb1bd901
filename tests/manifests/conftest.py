import zlib

import numpy as np
import pytest
import soundfile

from corrupt.manifests.build import ManifestOptions, build_manifest


@pytest.fixture
def record(tmp_path):
    """Write noise to each name under tmp_path. Names that differ get different samples."""

    def write(*names, seconds=0.2, rate=8000, channels=1, format=None):
        for name in names:
            generator = np.random.default_rng(zlib.crc32(name.encode()))
            samples = generator.integers(-9000, 9000, (round(seconds * rate), channels), np.int16)
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / name, samples, rate, format=format)
        return tmp_path

    return write


@pytest.fixture
def manifest_of(tmp_path):
    """The manifest of a path under tmp_path, which is first given `text` if there is any."""

    def build(name="", text=None, **options):
        if text is not None:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return build_manifest(tmp_path / name, ManifestOptions.checked(options))

    return build
