"""Where the symbols and lines of a stripped program are looked for."""

import json
import subprocess

import pytest

from synthetic.cs_etm_files import PerfFile
from synthetic.loops import Loop, laps, start

PROGRAM, OTHER = Loop(3, "spin"), Loop(100, "impostor")
BY_ID = f".build-id/{PROGRAM.build_id[:2]}/{PROGRAM.build_id[2:]}"
PLACES = {
    "root/opt/loop.debug": [],
    "root/opt/.debug/loop.debug": [],
    "root/usr/lib/debug/opt/loop.debug": [],
    f"root/usr/lib/debug/{BY_ID}.debug": [],
    f"home/.debug/{BY_ID}/debug": [],
    "built/any-name": ["--image", "root/opt/loop", "--image", "built/any-name"],
}


@pytest.fixture
def profile(cskit, tmp_path):
    """Profiles the stripped program, with the debug file of @origin at @place."""

    def objcopy(*arguments):
        subprocess.run(["aarch64-linux-gnu-objcopy", *arguments], cwd=tmp_path, check=True)

    def run(origin, place, stripping="--strip-all"):
        objcopy("--only-keep-debug", "--compress-debug-sections",
                origin.save(tmp_path / "whole"), "loop.debug")
        objcopy(stripping, "--add-gnu-debuglink=loop.debug",
                PROGRAM.save(tmp_path / "root/opt/loop"))
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "loop.debug").rename(tmp_path / place)
        file = start(PerfFile(), build_id=PROGRAM.build_id)
        file.trace(laps(1))
        result = cskit("decode", "--view", "profile", "--by", "line", "--json", "--symfs", "root",
                       *PLACES[place], "-", stdin=file.as_pipe(), cwd=tmp_path,
                       env={"HOME": str(tmp_path / "home")})
        return ({(row["symbol"], row["line"]) for row in json.loads(result.stdout)["rows"]},
                " ".join(result.stderr.split()))

    return run


@pytest.mark.parametrize("stripping", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("place", PLACES)
def test_debug_file_is_found(profile, place, stripping):
    assert profile(PROGRAM, place, stripping) == ({("spin", line) for line in (3, 4, 5)}, "")


def test_debug_file_of_another_build_is_reported_and_not_used(profile):
    rows, message = profile(OTHER, "root/opt/loop.debug")

    assert not any(line or symbol == OTHER.symbol for symbol, line in rows)
    assert f"root/opt/loop.debug has {OTHER.build_id}" in message
