import shutil

import pandas as pd
import pytest
import soundfile


def _a_test_clip(project):
    rows = pd.read_csv(project.folder / "corpus/corpus.csv")
    return project.folder / "corpus" / rows["path"][rows["split"] == "test"].max()


def _reverse(path):
    samples, rate = soundfile.read(path)
    soundfile.write(path, samples[::-1], rate)


def test_a_change_recomputes_what_depends_on_it_and_no_more(gated, set_params):
    steps = ["python:gates.Gate noise:hum,snr=5", "python:gates.Gate,gain=0.5 noise:awgn,snr=5"]
    project = gated(suites={"gated": [steps]})
    n = project.N_TESTS

    def calls_of_a_run():
        project.run_here(*project.STAGES)
        return [project.calls(gate) for gate in ("corrupt", "enhance", "evaluate")]

    calls_of_a_run()
    (project.folder / "hum.flac").touch()
    assert calls_of_a_run() == [0, 0, 0]
    _reverse(project.folder / "hum.flac")
    assert calls_of_a_run() == [n, n, 2 * n]  # one condition, plain and enhanced
    set_params(project.folder, suites={"gated": [[steps[0], steps[1].replace("=5", "=6")]]})
    assert calls_of_a_run() == [n, n, 2 * n]
    _reverse(_a_test_clip(project))
    corrupted, enhanced, described = calls_of_a_run()
    block = corrupted // 2
    assert 0 < block < n and (enhanced, described) == (3 * block, 6 * block)  # clean, too


def test_a_module_that_a_component_imports_counts_as_its_code(gated, cli):
    project = gated()
    (project.folder / "mine.py").write_text(
        "import gates, depth\n"
        "def clip(samples, rate):\n"
        "    return gates.halve(samples, rate).clip(-depth.AT, depth.AT)\n"
    )

    def scores_at(depth):
        (project.folder / "depth.py").write_text(f"AT = {depth}\n")
        systems = "--enhancer none --enhancer python:mine.clip --feature python:gates.describe"
        command = f"evaluate corpus/corpus.csv out {systems} --classifier cosine --jobs 1"
        cli(*command.split(), "--quality-clips", 0, cwd=project.folder)
        table = pd.read_parquet(project.folder / "out/scores/clean.parquet")
        return table["score"][table["enhancer"] != "none"]

    before = scores_at(1)
    n_described = project.calls("evaluate")
    assert not scores_at(0.001).equals(before)
    assert project.calls("evaluate") == n_described // 2


@pytest.mark.parametrize("changed", ["speech", "noise", "code"])
def test_a_change_during_a_run_stops_it_and_spoils_nothing(
    changed, gated, unbroken, start, tmp_path
):
    project = gated()
    paths = {"noise": project.folder / "hum.flac", "code": project.folder / "gates.py"}
    path = paths.get(changed) or _a_test_clip(project)
    shutil.copy(path, tmp_path)
    project.run_here()
    project.hold("corrupt", after=0)
    run = start(project.folder, "corrupt", "stage", "corrupt@gated", "--jobs", 1)
    run.at_gate()
    if changed == "code":
        path.write_text(path.read_text().replace("self.gain", "2 * self.gain"))
    else:
        _reverse(path)
    project.release()
    assert run.finish(fails=True) == f"error: {path}: changed after this run began; run it again"
    shutil.copy(tmp_path / path.name, path)
    project.assert_corrupts_as(unbroken)
