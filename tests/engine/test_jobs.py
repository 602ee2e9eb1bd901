"""The engine on plain numbers and arrays, with no audio."""

import errno
import os
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from corrupt.core.errors import IncompatibleError, SourceError
from corrupt.engine import task
from corrupt.engine.cache import Cache
from corrupt.engine.code import code_key
from corrupt.engine.graph import Each, JobFailure, Keyed
from corrupt.engine.jobs import Jobs
from corrupt.engine.pool import Pool

calls = Counter()


def number(n):
    calls["number", n] += 1
    return n


def megabyte(n):
    return np.full(1_000_000, n, np.uint8)


def plus(a, b):
    calls["plus"] += 1
    return a + b


def total(values):
    return sum(int(np.ravel(value)[0]) for value in values)


def first_byte(array, _):
    return int(array[0])


def as_file(n):
    return str(n).encode()


def raising(error):
    raise error


@pytest.fixture
def new_jobs(tmp_path):
    calls.clear()
    return lambda: Jobs(Cache(tmp_path), Pool(1))


def test_a_second_run_computes_only_what_is_new(new_jobs):
    for addend, n_sums in [(1, 1), (1, 1), (2, 2)]:
        jobs = new_jobs()
        jobs.run([ref := jobs.add(plus, jobs.add(number, 5), addend)])
        assert (jobs.load(ref), calls["number", 5], calls["plus"]) == (5 + addend, 1, n_sums)


def test_a_value_that_is_not_stored_is_shared_within_a_batch(new_jobs, tmp_path):
    jobs = new_jobs()
    shared = jobs.add(number, 5, stored=False, batch="b", n_clips=1)
    jobs.run(sums := [jobs.add(plus, shared, n) for n in range(3)])
    assert list(map(jobs.load, sums)) == [5, 6, 7] and calls["number", 5] == 1
    assert len(list(tmp_path.glob("??/*"))) == 3


def test_a_saved_value_is_read_back_and_a_damaged_one_is_not(new_jobs):
    jobs = new_jobs()
    value = jobs.add(number, 5, stored=False)
    jobs.read_back(
        value, file := jobs.add(as_file, value, suffix=".txt"), lambda p: int(p.read_text())
    )
    jobs.run([file])
    jobs.run([six := jobs.add(plus, value, 1)])
    assert (jobs.load(six), calls["number", 5]) == (6, 1)
    jobs.cache.path(file.key).write_bytes(b"9")
    jobs.run([seven := jobs.add(plus, value, 2)])
    assert (jobs.load(seven), calls["number", 5]) == (7, 2)


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (IncompatibleError("no"), JobFailure("incompatible", "no")),
        (KeyError("x"), JobFailure("failed", "KeyError: 'x'")),
        (SystemExit(0), JobFailure("failed", "called sys.exit(0)")),
    ],
)
@pytest.mark.parametrize("stored", [True, False])
def test_a_failure_reaches_what_needs_it_and_nothing_else(new_jobs, error, failure, stored):
    jobs = new_jobs()
    bad = jobs.add(plus, jobs.add(raising, Keyed(error, "e"), stored=stored), 1)
    jobs.run([bad, good := jobs.add(plus, 1, 1)])
    assert (jobs.failure(bad), jobs.failure(good), jobs.load(good)) == (failure, None, 2)
    assert bad.key not in jobs.cache


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), SourceError("changed")])
def test_an_error_of_no_component_ends_the_run(new_jobs, error):
    jobs = new_jobs()
    with pytest.raises(type(error)):
        jobs.run([jobs.add(raising, Keyed(error, "e"))])


@pytest.mark.parametrize("form", ["each", "stored", "unstored"])
def test_large_inputs_are_not_all_held(new_jobs, monkeypatch, form):
    monkeypatch.setattr(task, "_KEPT_BYTES", 2_500_000)
    jobs = new_jobs()
    arrays = [jobs.add(megabyte, n, stored=form != "unstored") for n in range(12)]
    uses = [jobs.add(first_byte, a, again, batch="b") for again in range(2) for a in arrays]
    wanted = [jobs.add(total, Each(arrays))] if form == "each" else uses
    jobs.run(arrays if form != "unstored" else [])
    tracemalloc.start()
    jobs.run(wanted)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6_000_000  # of twelve
    assert sum(map(jobs.load, wanted)) == 66 * (1 if form == "each" else 2)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_runs_tasks_in_order(kind, tmp_path, monkeypatch):
    (tmp_path / "of_an_earlier_run.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    code_key(__import__("of_an_earlier_run").__name__)
    (tmp_path / "of_an_earlier_run.py").write_text("edited = True")
    spawned = ProcessPoolExecutor(1, get_context("spawn")) if kind == "processes" else None
    with spawned or ThreadPoolExecutor(2) as executor:
        found = list(Pool(executor=executor).results(lambda n: (n * n, os.getpid()), range(5)))
    assert [square for square, _ in found] == [0, 1, 4, 9, 16]
    assert (found[0][1] == os.getpid()) == (kind == "threads")


def test_a_worker_loads_a_users_module_anew_in_each_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("1", "22"):
        (tmp_path / "edited_often.py").write_text(f"VALUE = {text}")
        found = Pool(1).results(
            lambda name: __import__(name).VALUE, ["edited_often"], isolated=True
        )
        assert list(found) == [int(text)] and "edited_often" not in sys.modules
