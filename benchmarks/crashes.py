"""Kill runs at random moments, starve them of disk, race them, and damage their stores.

    python benchmarks/crashes.py [KILLS]

Afterwards every store must be absent or whole, and a rerun must give the same numbers.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import cohortfit as cf
import cohortfit_datasets

STUDY = """
task = "gonogo"
engine = "em-laplace"
data.files = "gonogo.csv"
data.where = ["trial<=80"]
"""
rng = np.random.default_rng(0)


def start(out, **options):
    command = [sys.executable, "-m", "cohortfit", "run", out.parent / "study.toml", "--out", out]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, "--threads", "1"], **quiet, **options)


def finish(process):
    message = process.communicate()[1]
    return process.returncode, message


def stores(out):
    return {path.name: cf.load(path) for path in out.glob("*.nc")}


def check(out, expected):
    """What is there is right, and a rerun makes the rest. Returns how many were there."""
    found = stores(out)
    assert all(result.identical(expected[name]) for name, result in found.items())
    cf.run_study(out.parent / "study.toml", out, threads=1)
    assert all(cf.load(out / name).identical(result) for name, result in expected.items())
    assert not list(out.glob("*.partial"))
    shutil.rmtree(out)
    return len(found)


def started_work(out):
    """A run that is past its imports, where a kill would prove nothing."""
    process = start(out)
    while not out.exists() and process.poll() is None:
        time.sleep(0.001)
    return process


def kills(out, expected, count):
    """Half at a random moment, and half while a store is being written."""
    process, began = started_work(out), time.perf_counter()
    finish(process)
    length = time.perf_counter() - began
    check(out, expected)
    left, partial = Counter(), 0
    while (done := left.total()) < count:
        process = started_work(out)
        time.sleep(rng.uniform(0, length))
        while done % 2 and process.poll() is None and not list(out.glob("*.partial")):
            time.sleep(0.001)
        process.kill()
        killed = finish(process)[0] < 0
        partial += bool(list(out.glob("*.partial")))
        left[check(out, expected)] += killed
    print(f"{count} kills, {partial} during a write: no store harmed, every rerun identical")
    print(f"  stores that a kill left behind: {dict(sorted(left.items()))}")


def no_room(out, expected, size):
    """A limit on the size of files makes writes fail part-way, as a full disk does."""
    for room in np.linspace(0, size - 1, 6, dtype=int).tolist():
        code, message = finish(
            start(out, preexec_fn=lambda n=room: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)))
        )
        assert code == 2 and "Cannot write" in message and "Traceback" not in message, message
        check(out, expected)
    print("6 runs out of room: one message each, every rerun identical")


def races(out, expected):
    for _ in range(3):
        assert [finish(each)[0] for each in [start(out), start(out)]] == [0, 0]
        assert check(out, expected) == len(expected)
    print("3 pairs of runs into one folder: all finished, with identical stores")


def damage(path, copy):
    whole, expected, outcomes = path.read_bytes(), cf.load(path), Counter()
    for at in rng.choice(len(whole), 5000, replace=False):
        flipped = whole[:at] + bytes([whole[at] ^ rng.integers(1, 256)]) + whole[at + 1 :]
        for broken in (flipped, whole[:at]):
            copy.write_bytes(broken)
            try:
                outcomes["right" if cf.load(copy).identical(expected) else "WRONG"] += 1
            except cf.Error:
                outcomes["error"] += 1
    print(f"5,000 altered bytes and 5,000 cuts: {dict(outcomes)}")
    assert not outcomes["WRONG"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copy(cohortfit_datasets.path("gonogo.csv"), root)
        (root / "study.toml").write_text(STUDY)
        assert finish(start(root / "reference"))[0] == 0
        expected, largest = stores(root / "reference"), root / "reference" / "gonogo.full.nc"
        kills(root / "out", expected, int(sys.argv[1]) if sys.argv[1:] else 50)
        no_room(root / "out", expected, largest.stat().st_size)
        races(root / "out", expected)
        damage(largest, root / "damaged.nc")
