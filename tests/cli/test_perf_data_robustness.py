"""A damaged perf.data never crashes or stalls the program, and one past a limit is refused."""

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


def with_mappings(count, path="/opt/loop", pids=(records.PID,)):
    file = PerfFile()
    for pid in pids:
        for index in range(count):
            file.map(path.format(pid, index), USER_BASE + 0x2000 * index, pid=pid)
    file.trace(laps(1))
    return file


def forks_of_a_large_process():
    file = with_mappings(8000)
    for child in range(100, 700):
        file.fork(child, child)
    return file.as_file()


def repeats_in_a_large_process():
    file = with_mappings(8000)
    file.map("/opt/loop", USER_BASE)
    file.records += file.records[-1:] * 140_000
    return file.as_file()


def one_fragment_over_and_over():
    file = with_mappings(1)
    file.records += file.records[-1:] * 1000
    return file.as_file()


def zstd_bomb():
    return PerfFile().as_pipe() + records.compressed_records(
        records.plain_record(68, bytes(60_000)) * 1500)


def many_rings():
    file = PerfFile(settings=Settings(ete=True))
    for cpu in range(1025):
        file.trace(bare_laps(1), RAW, cpu)
    return file.as_file()


@pytest.mark.parametrize("make, reason", [
    (forks_of_a_large_process, "more mappings than the limit of 4,194,304"),
    (repeats_in_a_large_process, "more comparisons than the limit of 1,073,741,824"),
    (one_fragment_over_and_over, "name the same trace over and over"),
    (zstd_bomb, "more than the limit of 1,000 times its size"),
    (many_rings, "more rings than the limit of 1024"),
], ids=lambda value: getattr(value, "__name__", ""))
def test_refused_past_a_limit(cskit, tmp_path, make, reason):
    (tmp_path / "perf.data").write_bytes(make())

    summary = summarise(cskit, tmp_path / "perf.data")
    assert summary.status == 3 and reason in summary.message


@pytest.mark.parametrize("shape, warning", [
    ((8193,), "more mappings than the limit of 8192"),
    ((170, "/absent/{}-{}", range(7, 107)), "files past the limit of 16384"),
], ids=["mappings", "files"])
def test_warned_past_a_limit(cskit, tmp_path, shape, warning):
    (tmp_path / "perf.data").write_bytes(with_mappings(*shape).as_file())

    assert warning in summarise(cskit, tmp_path / "perf.data").message
