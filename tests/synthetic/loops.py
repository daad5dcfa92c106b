"""Programs that are one loop, and their trace. The count of a lap tells which one was decoded."""

import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

from . import packets
from .cs_etm_files import PID, PerfFile
from .recordings import frames
from .runs import USER_BASE

CODE_OFFSET = 0x200
ENTRY = USER_BASE + CODE_OFFSET
TAKEN = b"\xf7"


@dataclass(frozen=True)
class Loop:
    length: int  # in instructions
    symbol: str = "_start"

    @property
    def build_id(self) -> str:
        return f"{self.length:02x}" * 20

    def save(self, file: Path) -> Path:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_link(self))
        return file


@functools.cache
def _link(loop: Loop) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "loop.s").write_text(f".global {loop.symbol}\n{loop.symbol}:\n"
                                          + "nop\n" * (loop.length - 1) + f"b {loop.symbol}\n")
        subprocess.run(["aarch64-linux-gnu-gcc", "-g", "-static", "-nostdlib", "-o", "loop",
                        f"-Wl,--build-id=0x{loop.build_id},-Ttext={ENTRY:#x},-e,{loop.symbol}",
                        "loop.s"], cwd=folder, check=True)
        return Path(folder, "loop").read_bytes()


def bare_laps(count: int, address: int = ENTRY, thread: int = PID, level: int = 0) -> bytes:
    return (packets.SYNC + b"\x01\x00\x85" + packets.long_address(address, 8)
            + packets.context(level, thread, True) + TAKEN * count)


def laps(count: int, address: int = ENTRY, thread: int = PID, level: int = 0,
         trace_id: int = 0x10) -> bytes:
    return frames(Random(0), {trace_id: bare_laps(count, address, thread, level)})


def start(file: PerfFile, path: str = "/opt/loop", build_id: str = "") -> PerfFile:
    file.exec(Path(path).name)
    file.map(path, USER_BASE, build_id=build_id)
    return file
