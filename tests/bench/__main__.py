"""Runs the benchmarks that are named, such as "dtcheck", or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path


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
                print(f"{row.title:<42}{row}", flush=True)
                missed |= row.missed
    return int(missed)


sys.exit(main(sys.argv[1:]))
