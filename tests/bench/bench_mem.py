"""mem report against perf report, on the same 64 MB of SPE data."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from synthetic import spe

from .measure import (CSKIT, Ceiling, Command, Comparison, Row, median_seconds, output_of,
                      peak_heap, race)

SPE_BYTES = 64_000_000
FUNCTIONS, ARRAYS, CPUS = 2000, 500, 8
HEAP_SIZE = 1 << 30
SAMPLES_IN_A_ROUND = 20_000
SOURCES_AND_LATENCIES = [(0, 4), (0, 4), (0, 6), (8, 12), (9, 60), (11, 90), (14, 250)]


def build_program(scratch: Path) -> spe.Program:
    source = scratch / "varied.c"
    source.write_text("".join([
        *(f"long array{n}[{64 << n % 8}];\n" for n in range(ARRAYS)),
        *(f"long function{n}(long i) {{ return array{n % ARRAYS}[i]++; }}\n"
          for n in range(FUNCTIONS)), "int main(void) { return 0; }\n"]))
    return spe.Program(scratch / "varied", source)


def varied_accesses(program: spe.Program, rng: random.Random) -> Iterator[spe.Access]:
    """A few hot functions and a long tail. A fifth of the addresses are all over a large heap."""
    for _ in range(SAMPLES_IN_A_ROUND):
        number, cpu = int(FUNCTIONS * rng.random() ** 3), rng.randrange(CPUS)
        array = f"array{number % ARRAYS}"
        source, latency = rng.choice(SOURCES_AND_LATENCIES)
        address = (spe.HEAP + rng.randrange(HEAP_SIZE) if rng.random() < 0.2 else
                   program.at[array] + rng.randrange(program.size[array])) & -8
        yield spe.Access(program.at[f"function{number}"] + 4 * rng.randrange(8), address, cpu,
                         spe.PID + cpu, rng.random() < 0.3, latency + rng.randrange(latency),
                         source, spe.L1_ACCESS | spe.TLB_ACCESS | (source > 0) * spe.L1_REFILL)


def write_recording(scratch: Path) -> Path:
    program, rng = build_program(scratch), random.Random(1)
    recording = spe.Recording([spe.NEOVERSE_N1] * CPUS)
    recording.start(program)
    recording.map(b"//anon", spe.HEAP, HEAP_SIZE, is_code=False)
    while sum(map(len, recording.records)) < SPE_BYTES:
        recording.sample(varied_accesses(program, rng))
        recording.drain()
    return recording.save(scratch / "perf.data")


def comparisons(scratch: Path) -> Iterator[Row]:
    file = write_recording(scratch)
    ours: Command = [CSKIT, "mem", "report", "--limit", "0", file]
    by_code: Command = [*ours, "--sort", "code"]
    plain: Command = ["perf", "report", "--stdio", "-i", file]
    # Without this option, perf also makes a sample for each cache and TLB event.
    lean: Command = [*plain, "--itrace=M"]

    counts = re.findall(r"^ +[\d.]+% +(\d+) ", output_of([*lean, "-n", "--sort", "comm"]), re.M)
    if sum(map(int, counts)) != json.loads(output_of([*ours, "--json"]))["samples"]:
        raise RuntimeError("perf and cskit do not find the same number of samples")
    yield race("64 MB of SPE by code; perf report", by_code, plain, 3, 5)
    yield race("by data; --itrace=M --mem-mode", [*ours, "--sort", "data"],
               [*lean, "--mem-mode", "--sort", "symbol_daddr"], 1, 5)
    our_time, peer_time = median_seconds([by_code, [*lean, "--sort", "symbol"]], 5)
    yield Comparison("by code; --itrace=M --sort symbol", our_time, peer_time, None)
    yield Ceiling("heap, by data", peak_heap(ours), 8 << 20)
    yield Ceiling("heap, with --sharing", peak_heap([*ours, "--sharing"]), 128 << 20)
