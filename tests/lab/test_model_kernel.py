"""The kernel has no single-step log, so its trace is judged against its own running code."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import pytest

from manual_capture import CONTEXT_IDS, EXCLUDE_USER, RETURN_STACK, START_AT_ONCE, capture
from vboard import Board, lister_output
from vboard.reference import parse_ranges

PAGE_SIZE = 4096
KERNEL_IMAGE = range(0xffff800080000000, 0xffff800081000000)
WFI, ERET, RET = 0xd503207f, 0xd69f03e0, 0xd65f03c0

# It ends the trace itself, so that the buffer does not wrap.
SWITCH_TASKS_AND_IDLE = "taskset 2 sleep 0.02; echo 0 >etm1/enable_source"


def is_call(opcode: int) -> bool:
    return opcode >> 26 == 0b100101 or opcode >> 10 == 0xd63f0000 >> 10


def is_indirect(opcode: int) -> bool:
    return opcode >> 25 == 0b1101011


def direct_successors(address: int, opcode: int) -> set[int] | None:
    """Return where a direct branch can lead, or None for any other instruction."""
    def target(shift: int, width: int) -> int:
        offset = (opcode >> shift) % (1 << width)
        return address + 4 * (offset - (offset >> (width - 1) << width))

    if opcode >> 26 & 0x1f == 0b00101:  # B, BL
        return {target(0, 26)}
    if opcode >> 24 == 0x54 or opcode >> 25 & 0x3f == 0b011010:  # B.cond, CBZ, CBNZ
        return {target(5, 19), address + 4}
    if opcode >> 25 & 0x3f == 0b011011:  # TBZ, TBNZ
        return {target(5, 14), address + 4}
    return None


class RunningKernel:
    """The text of the kernel and its modules, copied from /proc/kcore."""

    def __init__(self, board: Board) -> None:
        modules = re.findall(r"\w+ (\d+) .* (0x\w+)", board.run("cat /proc/modules").stdout)
        self.modules = range(min(int(start, 16) for _, start in modules),
                             max(int(start, 16) + int(size) for size, start in modules))
        header = self._copy(board, "header", 0, PAGE_SIZE).read_bytes()
        # Every segment is at the same distance from its address. The second is the first loaded.
        offset, address = struct.unpack_from("<QQ", header, 64 + 56 + 8)
        self.files = {
            area.start: self._copy(board, name, area.start - address + offset, len(area))
            for name, area in (("image", KERNEL_IMAGE), ("modules", self.modules))
        }
        self._text = {start: file.read_bytes() for start, file in self.files.items()}

    @staticmethod
    def _copy(board: Board, name: str, offset: int, size: int) -> Path:
        board.run(f"dd if=/proc/kcore of=/out/kcore-{name} ibs={PAGE_SIZE} obs=256k "
                  f"skip={offset // PAGE_SIZE} count={size // PAGE_SIZE}")
        return board.out / f"kcore-{name}"

    def opcode(self, address: int) -> int:
        start = KERNEL_IMAGE.start if address in KERNEL_IMAGE else self.modules.start
        return int.from_bytes(self._text[start][address - start:address - start + 4], "little")

    def can_step(self, address: int, next_address: int) -> bool:
        opcode = self.opcode(address)
        if opcode == RET:
            # A new task starts by returning to ret_from_fork, which begins with a call.
            return is_call(self.opcode(next_address - 4)) or is_call(self.opcode(next_address))
        if is_indirect(opcode):
            return True
        return next_address in (direct_successors(address, opcode) or {address + 4})


@pytest.fixture(scope="module")
def kernel(healthy: Board) -> Iterator[RunningKernel]:
    running = RunningKernel(healthy)
    yield running
    for file in healthy.out.glob("kcore-*"):
        file.unlink()


def steps(output: str) -> Iterator[tuple[int, int]]:
    """Yield each instruction and its successor, which for an exception is its return address."""
    previous = None
    for line in output.splitlines():
        if "TRACE_ON(" in line:
            previous = None
        elif exception := re.search(r"EXCEPTION\(pref ret addr:(\w+)", line):
            if previous:
                yield previous, int(exception[1], 16)
            previous = None
        for start, end, _ in parse_ranges(line):
            for address in range(start, end, 4):
                if previous:
                    yield previous, address
                previous = address


@pytest.mark.parametrize("option", [0, RETURN_STACK], ids=["plain", "return-stack"])
def test_kernel_trace_takes_no_impossible_step(
    board: Board, tmp_path: Path, kernel: RunningKernel, option: int
) -> None:
    capture(board, tmp_path, SWITCH_TASKS_AND_IDLE, settings=[], code=kernel.files,
            mode=EXCLUDE_USER | START_AT_ONCE | CONTEXT_IDS | option)

    output = lister_output(tmp_path)
    distinct = set(steps(output))
    assert "ADDR_NACC" not in output
    assert [f"{a:#x} -> {b:#x}" for a, b in distinct if not kernel.can_step(a, b)] == []
    assert len(set(re.findall(r"CTXTID=(\w+)", output))) > 1
    assert any(address in kernel.modules for address, _ in distinct)
    assert {WFI, ERET} <= {kernel.opcode(address) for address, _ in distinct}
