"""Timing commands, and judging the ratio between two of them."""

import json
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from locations import BUILD

CSKIT = BUILD / "cskit"
Command = list[str | Path]


@dataclass(frozen=True)
class Comparison:
    title: str
    ours: float  # seconds
    peers: float
    goal: float | None  # the least that peers / ours should be

    @property
    def ratio(self) -> float:
        return self.peers / self.ours

    @property
    def missed(self) -> bool:
        return self.goal is not None and self.ratio < self.goal


def seconds_for(command: Command, runs: int, status: int = 0) -> float:
    """Return the median wall time. A run that ends with another status did not do the job."""
    with tempfile.NamedTemporaryFile("r") as export:
        subprocess.run(
            ["hyperfine", "--shell=none", "--ignore-failure", f"--runs={runs}",
             f"--warmup={runs // 5}", f"--export-json={export.name}", "--style=none",
             shlex.join(map(str, command))], check=True, stderr=subprocess.DEVNULL)
        result, = json.load(export)["results"]
    if set(result["exit_codes"]) != {status}:
        raise RuntimeError(f"{command[0]} exited with {set(result['exit_codes'])}, not {status}")
    return float(result["median"])
