"""A damaged perf.data never crashes or stalls the program."""

import os
import struct
import subprocess
from random import Random

import pytest

from locations import BUILD
from perf_reports import summarise
from synthetic import cs_etm_files as records
from synthetic.cs_etm_files import OVERWRITE, RAW, TRUNCATED, PerfFile
from synthetic.loops import Loop, bare_laps, laps, start
from synthetic.runs import KERNEL_BASE, USER_BASE, Settings

SEEDS = int(os.environ.get("CSKIT_SEEDS", 4))
FILES_PER_SEED = 20
SECONDS_TO_FINISH = 30
EXTREMES = [0, 1, 8, 0x7fffffff, 0xffffffff, 2**63 - 1, 2**63, 2**64 - 8, 2**64 - 1]


def with_every_record(random):
    is_raw = random.random() < 0.4
    file = PerfFile(random.randrange(3), settings=Settings(ete=is_raw),
                    per_thread=random.random() < 0.5)
    file.build_ids = {"/opt/loop": Loop(3).build_id, "[kernel.kallsyms]": Loop(3).build_id}
    file.map_kernel("_start", KERNEL_BASE)
    start(file).fork(8, 8)
    file.give_trace_id(0, 0x10, sink=random.randrange(2))
    for flags in [0, TRUNCATED, OVERWRITE]:
        file.trace(*((bare_laps(9), flags | RAW) if is_raw else (laps(9), flags)))
        file.save_rings()
        file.map(random.choice(["/opt/other", "//anon"]), USER_BASE, build_id=Loop(5).build_id)
        start(file)
    form = random.choice([file.as_file, file.as_pipe])
    return form(random.choice([0, 0, 0, records.COMPRESSED, records.COMPRESSED2]))


def damage(random, whole):
    data = bytearray(whole)
    for _ in range(random.choice([1, 2, 8])):
        at, size = random.randrange(8, len(data)), random.choice([1, 2, 4, 8])
        at -= at % size
        value = random.choice([*EXTREMES, random.getrandbits(64), random.randrange(256)])
        data[at:at + size] = struct.pack("<Q", value)[:size]
    return data[:random.choice([None, None, None, random.randrange(8, len(data))])]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_damaged_files(tmp_path, seed):
    random = Random(seed)
    Loop(3).save(tmp_path / "loop")
    Loop(3).save(tmp_path / "vmlinux")
    Loop(5).save(tmp_path / "other")
    for _ in range(FILES_PER_SEED):
        (tmp_path / "perf.data").write_bytes(damage(random, with_every_record(random)))
        result = subprocess.run(
            [BUILD / "sanitized/cskit", "decode", "--view",
             random.choice(["summary", "ranges", "packets"]), tmp_path / "perf.data"],
            capture_output=True, timeout=SECONDS_TO_FINISH)

        assert result.returncode in (0, 1, 3), result.stderr.decode()
        assert result.returncode == 0 or result.stderr


def test_one_fragment_over_and_over_is_refused(cskit, tmp_path):
    file = start(PerfFile())
    file.trace(laps(1))
    file.records += file.records[-1:] * 1000
    (tmp_path / "perf.data").write_bytes(file.as_file())

    summary = summarise(cskit, tmp_path / "perf.data")
    assert summary.status == 3 and "name the same trace over and over" in summary.message
