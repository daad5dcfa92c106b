"""The fuzz targets under GCC's sanitizers: what they once found, and damaged copies of seeds."""

import subprocess

import pytest

from fuzz.seeds import SEEDS, save_seeds
from locations import BUILD, REPOSITORY
from marks import IS_FULL_RUN

FINDINGS = sorted((REPOSITORY / "tests/fuzz/findings").glob("*/*"))
DAMAGED_COPIES = 3000 if IS_FULL_RUN else 60  # of all of a target's seeds


def replay(target, copies, files):
    result = subprocess.run([BUILD / "sanitized/replay" / target, str(copies), *files],
                            cwd=REPOSITORY, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                            text=True, errors="replace")
    assert result.returncode == 0, result.stderr[result.stderr.rfind("replay: "):]
    return result.stderr


def test_every_target_has_seeds():
    assert {file.stem for file in (REPOSITORY / "tests/fuzz").glob("*.c")} == set(SEEDS)


@pytest.mark.parametrize("file", FINDINGS,
                         ids=[f"{file.parent.name}/{file.name}" for file in FINDINGS])
def test_finding(file):
    replay(file.parent.name, 0, [file])


@pytest.mark.parametrize("target", SEEDS)
def test_damaged_copies(target, tmp_path):
    seeds = save_seeds(target, tmp_path)
    log = replay(target, -(-DAMAGED_COPIES // len(seeds)), seeds)

    assert log.count("replay: ") > DAMAGED_COPIES
