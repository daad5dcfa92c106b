"""lcov's lines against gcov's, for the programs in coverage/. Run it for docs/export.md's table."""

import json
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from locations import BUILD, REPOSITORY
from programs import output_of
from synthetic import stepped, stepped32

SOURCES = {source.stem: source for source in sorted((REPOSITORY / "tests/coverage").iterdir())}
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
GCC = {".c": "aarch64-linux-gnu-gcc", ".cc": "aarch64-linux-gnu-g++"}
AARCH32 = {"t32": "-mthumb", "a32": "-marm"}  # as the names of compilers; only for C
COMPILERS = ["gcc", "clang", *AARCH32]
OPTIONS: dict[str, list[str]] = {
    ".c": [], ".cc": ["-fno-exceptions", "-fno-rtti", "-Wl,--defsym=__cxa_pure_virtual=abort"]}


@dataclass
class Record:
    lines: dict[int, int] = field(default_factory=dict)
    functions: dict[str, tuple[int, int]] = field(default_factory=dict)  # line and calls
    branches: list[tuple[int, int | None]] = field(default_factory=list)  # line and runs, each way


def compiler_for(source: Path, name: str) -> list[str]:
    if name in AARCH32:
        return ["arm-linux-gnueabihf-gcc", AARCH32[name]]
    return [GCC[source.suffix]] if name == "gcc" else ["clang", "--target=aarch64-linux-gnu"]


def compilers_of(source: Path) -> list[str]:
    """The lab has no C++ compiler for AArch32."""
    return [name for name in COMPILERS if name not in AARCH32 or source.suffix == ".c"]


def can_build(source: Path, compiler: str) -> bool:
    return all(shutil.which(compiler_for(source, name)[0]) for name in ["gcc", compiler])


def build(source: Path, program: Path, compiler: str, *options: str) -> Path:
    output_of(*compiler_for(source, compiler), "-static", *OPTIONS[source.suffix], *options,
              "-o", program, source)
    return program


def by_gcov(source: Path, folder: Path) -> Record:
    """Without optimisation, so that it counts what the source does."""
    output_of("qemu-aarch64", build(source, folder / source.stem, "gcc", "-O0", "--coverage"))
    report = json.loads(output_of("aarch64-linux-gnu-gcov", "--json-format", "--stdout",
                                  f"{source.stem}.gcda", cwd=folder))
    file, = [file for file in report["files"] if file["file"] == str(source)]
    record = Record(functions={row["name"]: (row["start_line"], row["execution_count"])
                               for row in file["functions"]})
    for row in file["lines"]:
        record.lines[row["line_number"]] = record.lines.get(row["line_number"], 0) + row["count"]
    return record


def trace_of(source: Path, folder: Path, compiler: str, level: str) -> list[str | Path]:
    program = build(source, folder / f"{source.stem}-{compiler}{level}", compiler, "-g", level)
    return stepped32.record(program) if compiler in AARCH32 else stepped.record(program)


def read_record(tracefile: str, source: Path) -> Record:
    text, = [part for part in tracefile.split("end_of_record") if f"SF:{source}\n" in part]
    record, starts = Record(), {}
    for key, _, value in (line.partition(":") for line in text.splitlines()):
        first, *rest = value.split(",")
        if key == "DA":
            record.lines[int(first)] = int(rest[0])
        elif key == "FN":
            starts[rest[0]] = int(first)
        elif key == "FNDA":
            record.functions[rest[0]] = starts[rest[0]], int(first)
        elif key == "BRDA":
            record.branches.append((int(first), None if rest[2] == "-" else int(rest[2])))
    return record


def outcomes(ours: Record, truth: Record) -> dict[int, str]:
    """For each line that gcov lists."""
    return {line: "left out" if line not in ours.lines
            else "exact" if ours.lines[line] == runs
            else "inexact" if ours.lines[line] and runs
            else "falsely 0" if runs else "falsely covered"
            for line, runs in truth.lines.items()}


def print_table(folder: Path) -> None:
    truths = {source: by_gcov(source, folder) for source in SOURCES.values()}
    for compiler, level in [(name, level) for name in COMPILERS for level in LEVELS]:
        sums: Counter[str] = Counter()
        for source, truth in truths.items():
            if compiler not in compilers_of(source) or not can_build(source, compiler):
                continue
            tracefile = output_of(BUILD / "cskit", "export", "--to", "lcov",
                                  *trace_of(source, folder, compiler, level))
            sums.update(outcomes(read_record(tracefile, source), truth).values())
        print(compiler, level, dict(sorted(sums.items())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(Path(scratch))
