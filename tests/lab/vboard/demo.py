"""The tour behind "make demo": from a device tree to decoded trace."""

import sys
from typing import NamedTuple

from .board import Board


class _Step(NamedTuple):
    command: str
    shown_lines: int | None = None


_STEPS = [
    _Step("cskit dtcheck"),
    _Step("cskit topology"),
    _Step("cskit smoke"),
    _Step("cskit capture -o /tmp/trace -- small"),
    _Step("cskit decode /tmp/trace"),
    _Step("cskit decode --view calls /tmp/trace", shown_lines=12),
    _Step("cskit decode --view profile /tmp/trace", shown_lines=8),
]


def run_demo() -> int:
    print("Booting the virtual board 'healthy'...", file=sys.stderr)
    with Board("healthy") as board:
        return 0 if all(_run_step(board, step) for step in _STEPS) else 1


def _run_step(board: Board, step: _Step) -> bool:
    print(f"\nboard# {step.command}", flush=True)
    # One stream keeps messages and results in the order in which a terminal would show them.
    result = board.run(f"{step.command} 2>&1")
    lines = result.stdout.splitlines(keepends=True)
    shown = lines[:step.shown_lines] if result.status == 0 else lines
    print("".join(shown), end="", flush=True)
    if len(shown) < len(lines):
        print(f"... and {len(lines) - len(shown)} more lines", flush=True)
    if result.status != 0:
        print(f"vboard: '{step.command}' exited with status {result.status}", file=sys.stderr)
    return result.status == 0
