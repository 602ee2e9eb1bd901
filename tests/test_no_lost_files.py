"""Files are planted wherever each command writes, and none may be lost."""

import random
import shutil
from pathlib import Path

import pytest

from corrupt.cli import apply, clean, enhance, evaluate, export, manifest, rebuild, report, search
from corrupt.core.errors import CorruptError

STORED = Path(__file__).parent / "stored"
CORPUS = STORED / "sources/corpus"
FORMS = ("wav", "flac", "kaldi", "lhotse", "nemo", "audiofolder", "shards", "trials")
NEIGHBOURS = ("notes.txt", "shard-00417.parquet", "segments", ".sources/a", "a.partial", "a.memo")


def run_evaluate(world, out):
    evaluate.command(world / "table.csv", out, classifier=["cosine"], quality_clips=0, jobs=1)


def run_report(world, out):
    for path in (world / "results").glob("*.*"):
        if path.is_file() and not (out / path.name).exists():
            shutil.copy(path, out)
    report.command(out)


def run_search(world, out):
    options = {"step": ["0.1"], "order": ["8"], "metric": ["si_sdr"], "clips": 1, "jobs": 1}
    search.command(world / "table.csv", out, "nlms:reference=noise", "noise:awgn,snr=5", **options)


COMMANDS = {
    "apply": lambda world, out: apply.command(CORPUS / "corpus.csv", out, ["gain:-3"], jobs=1),
    "enhance": lambda world, out: enhance.command(world / "noisy", out, ["peak_norm"], jobs=1),
    **{
        f"export {form}": lambda world, out, form=form: export.command(world / "noisy", out, form)
        for form in FORMS
    },
    "export scores": lambda world, out: export.command(world / "results", out, "scores"),
    "rebuild": lambda world, out: rebuild.command(
        STORED / "release", out, CORPUS, [f"hum={STORED / 'sources/hum'}"], jobs=1
    ),
    "evaluate": run_evaluate,
    "report": run_report,
    "search": run_search,
}


@pytest.fixture(scope="module")
def world(tmp_path_factory, voices):
    """The inputs of the commands."""
    folder = tmp_path_factory.mktemp("world")
    (folder / "table.csv").write_text(voices.read_text())
    for path in voices.parent.glob("*.flac"):
        (folder / path.name).symlink_to(path)
    apply.command(CORPUS / "corpus.csv", folder / "noisy", ["noise:awgn,snr=10"], jobs=1)
    run_evaluate(folder, folder / "results")
    return folder


def contents(folder):
    """All files but the cache's."""
    paths = (path for path in folder.rglob("*") if ".corrupt" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def plant(path, rng, elsewhere):
    """Put something of the user's at `path`, and give what it holds."""
    old = path.read_bytes() if path.is_file() else b""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    content = rng.choice([b"mine %d" % rng.getrandbits(64), rng.randbytes(len(old) or 9)])
    if old and path.suffix != ".parquet" and rng.random() < 0.5:
        content = old[:-3] + bytes([old[-3] ^ 1]) + old[-2:]  # an edit that keeps the size
    if rng.random() < 0.25:
        (target := elsewhere / str(rng.getrandbits(64))).write_bytes(content)
        path.symlink_to(target)
    else:
        path.write_bytes(content)
    return content


@pytest.mark.parametrize("name", COMMANDS)
def test_no_planted_file_is_lost(world, tmp_path, name):
    command, rng = COMMANDS[name], random.Random(name)
    (first := tmp_path / "first").mkdir()
    command(world, first)
    expected = contents(first)
    results = contents(world / "results") if name == "report" else {}
    inputs = {path: content for path, content in results.items() if path in expected}
    written = sorted(path for path in expected if path.name[0] != "." and path not in inputs)
    # One file of each kind and folder, so that the many clips do not crowd out the tables.
    kinds = sorted({(path.parent.parts[:1], path.suffix or path.name) for path in written})
    n_refused = 0
    for trial, kind in enumerate([*rng.sample(kinds, min(len(kinds), 6)), None, None]):
        out = tmp_path / str(trial)
        shutil.copytree(first, out) if trial % 2 else out.mkdir()
        targets = [p for p in written if (p.parent.parts[:1], p.suffix or p.name) == kind]
        beside = rng.choice(written)
        places = [*rng.sample(targets, bool(kind)), beside.with_stem(f"{beside.stem} copy")]
        places += [Path(rng.choice(NEIGHBOURS))] * bool(kind)
        planted = {place: plant(out / place, rng, tmp_path) for place in places}
        before = contents(out)
        try:
            command(world, out)
        except CorruptError as error:
            n_refused += 1
            assert kind and any(str(place) in str(error) for place in planted)
            assert contents(out) == inputs | before
        else:
            after = contents(out)
            for place, content in planted.items():
                assert content in (after[place], after.get(".corrupt-changed/1" / place)), place
            assert all(path in after for path in written)
    assert n_refused


@pytest.mark.parametrize("name", COMMANDS)
def test_a_moved_folder_is_rewritten_with_or_without_its_listing(world, tmp_path, name):
    (first := tmp_path / "first").mkdir()
    COMMANDS[name](world, first)
    out = first.rename(tmp_path / "moved")
    COMMANDS[name](world, out)
    expected = contents(out)
    [listing] = out.rglob(".corrupt-*")
    listing.unlink()
    COMMANDS[name](world, out)
    assert contents(out) == expected


def test_the_side_file_of_a_manifest_is_not_overwritten(world, tmp_path):
    (mine := tmp_path / "m_msfm.parquet").write_text("mine")
    with pytest.raises(CorruptError, match=r"m_msfm\.parquet.*did not write"):
        manifest.command(world / "table.csv", tmp_path / "m.parquet", msfm=manifest.Design.FULL)
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"


def test_clean_removes_only_cache_entries(world, tmp_path):
    scratch = shutil.copytree(world / "results/.corrupt/cache", tmp_path / "scratch")
    assert len(contents(scratch)) > 5
    shard = next(scratch.glob("??")).name
    names = [*NEIGHBOURS, f"{shard}/take.wav", f"{shard}/{shard * 15}", f"runs/{'0' * 24}"]
    planted = {Path(name): plant(scratch / name, random.Random(name), tmp_path) for name in names}
    (tmp_path / "project/.corrupt").mkdir(parents=True)
    (tmp_path / "project/.corrupt/cache").symlink_to(scratch)
    clean.command(tmp_path / "project")
    assert contents(scratch) == planted


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("copies", [None, 2])
@pytest.mark.parametrize(
    "other", ["bob/10.flac", "bob/1.flac", "ann/10.flac", "ann/1-ch1.flac", "1.flac"]
)
def test_a_damaged_input_gives_up_no_other_inputs_clip(tmp_path, other, copies, listed):
    source, out, names = tmp_path / "audio", tmp_path / "out", ["ann/1.flac", "ann/2.flac"]

    def run(*more):
        (table := tmp_path / "list.csv").write_text(
            "\n".join(["path", *(f"audio/{name}" for name in [*names, "bob/2.flac", *more])])
        )
        apply.command(table if listed else source, out, ["gain:-6"], copies=copies, jobs=1)

    for name, clip in zip([*names, "bob/2.flac", other], CORPUS.glob("*/*.flac"), strict=False):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, source / name)
    run(other)
    before = contents(out)
    (source / "ann/1.flac").write_bytes(b"damaged")
    (source / other).rename(tmp_path / "aside")
    with pytest.raises(CorruptError, match="would not replace"):
        run()
    assert contents(out) == before

    (tmp_path / "aside").rename(source / other)
    with pytest.raises(CorruptError, match="could not be made"):
        run(other)
