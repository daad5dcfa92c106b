"""Runs the benchmarks that are named, such as "dtcheck", or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

from .measure import Comparison


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.1f} {unit}"


def describe(row: Comparison) -> str:
    goal = "" if row.goal is None else f"  {row.goal:g}x {'MISSED' if row.missed else 'met'}"
    return f"{row.title:<42}{duration(row.ours):>9}{duration(row.peers):>9}{row.ratio:>8.2f}x{goal}"


def main(names: list[str]) -> int:
    known = sorted(file.stem.removeprefix("bench_")
                   for file in Path(__file__).parent.glob("bench_*.py"))
    missed = False
    if not set(names) <= set(known):
        sys.exit(f"the benchmarks are: {', '.join(known)}")
    for name in names or known:
        print(f"{name:<42}{'cskit':>9}{'against':>9}{'ratio':>9}  goal")
        with tempfile.TemporaryDirectory() as scratch:
            for row in importlib.import_module(f"bench.bench_{name}").comparisons(Path(scratch)):
                print(describe(row), flush=True)
                missed |= row.missed
    return int(missed)


sys.exit(main(sys.argv[1:]))
