"""The summary of a trace, against libopencsd with a callback that only counts."""

import configparser
import json
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from locations import BUILD, CORPUS
from vboard import Board

from .measure import (CSKIT, Ceiling, Command, Comparison, Row, Skipped, median_seconds, output_of,
                      peak_heap, race)

PEER = BUILD / "bench/opencsd_count"
DEFORMAT = BUILD / "bench/deformat"
CC1 = CORPUS / "snapshots/opencsd/bugfix-exact-match"
LAB_BUFFER = "tmc_etr0.bin"
LEAST_LAB_BYTES = 50_000_000
HEAP_LIMIT = 64 << 20
WRAP_BARRIER = b"\xff\xff\xff\x7f" * 4


def capture_big(folder: Path) -> None:
    with Board("roomy") as board:
        result = board.run("cskit capture --cpu 1 --buffer-size 96M -o /out/big -- big", 600)
        if result.status != 0 or (board.out / "big" / LAB_BUFFER).stat().st_size < LEAST_LAB_BYTES:
            raise RuntimeError(f"the capture failed or is too small: {result}")
        shutil.copytree(board.out / "big", folder)


def repeated(capture: Path, times: int, folder: Path) -> Path:
    shutil.copytree(capture, folder)
    once = (capture / LAB_BUFFER).read_bytes()
    with (folder / LAB_BUFFER).open("ab") as buffer:
        for _ in range(times - 1):
            buffer.write(WRAP_BARRIER + once)
    return folder


def decode(snapshot: Path, threads: int) -> Command:
    return [CSKIT, "decode", f"--threads={threads}", snapshot]


def peer_for(snapshot: Path, buffer: str, core_file: str) -> Command:
    """The peer decodes only the busiest source, and must give cskit's counts for the whole."""
    report = json.loads(output_of([*decode(snapshot, 1), "--json"]))
    busiest = max(report["sources"], key=lambda source: int(source["bytes"]))
    command: Command = [PEER, snapshot / buffer, str(busiest["trace_id"])]
    core = configparser.ConfigParser()
    core.read(snapshot / core_file)
    for section in core.values():
        if "file" in section:
            command += [snapshot / section["file"], section["address"]]
    if output_of(command).split() != [str(report["instructions"]), str(report["ranges"])]:
        raise RuntimeError(f"cskit and OpenCSD disagree on {snapshot}")
    return command


def comparisons(scratch: Path) -> Iterator[Row]:
    if CC1.is_dir():
        peer = peer_for(CC1, "cstrace.bin", "cpu_0.ini")
        yield race("cc1, 1 MiB; libopencsd", decode(CC1, 1), peer, rounds=20, goal=25)
    else:
        yield Skipped("cc1, 1 MiB; libopencsd", "set CSKIT_CORPUS")

    big = scratch / "big"
    capture_big(big)
    size = f"{(big / LAB_BUFFER).stat().st_size / 1e6:.0f} MB"
    peer = peer_for(big, LAB_BUFFER, "cpu1.ini")
    yield race(f"{size}, one thread; libopencsd", decode(big, 1), peer, rounds=3, goal=50)
    one = shlex.join(map(str, decode(big, 1)))
    alone, threads, processes = median_seconds(
        [decode(big, 1), decode(big, 2), ["sh", "-c", f"{one} & {one}; wait"]], rounds=40)
    yield Comparison("two threads; one", threads, alone, 1.6)
    yield Comparison("half of two processes at once; one", processes / 2, alone, None)
    yield race("deformatting alone; libopencsd", [DEFORMAT, *peer[1:3]], peer[:3],
               rounds=20, goal=5)

    huge = repeated(big, 10, scratch / "huge")
    once, tenfold = median_seconds([decode(big, 1), decode(huge, 1)], 5)
    yield Comparison(f"a tenth of 10 x {size}; {size}", tenfold / 10, once, 0.8)
    yield Ceiling(f"heap for {size}", peak_heap(decode(big, 2)), HEAP_LIMIT)
    yield Ceiling(f"heap for 10 x {size}", peak_heap(decode(huge, 2)), HEAP_LIMIT)
