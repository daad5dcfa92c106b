"""Captures trace through sysfs alone and wraps it as a snapshot, with no help from cskit."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from vboard import WORKLOADS, Board, expand_ranges, lister_output, lister_ranges
from vboard.reference import parse_ranges

WORKLOAD_ADDRESS = 0x10000000
# Files of code by address. A workload's code segment starts at the start of its file.
SMALL = {WORKLOAD_ADDRESS: WORKLOADS / "small"}

# Bits of an ETM's "mode" attribute.
BRANCH_BROADCAST = 1 << 4
CYCLE_COUNTS = 1 << 5
CONTEXT_IDS = 1 << 6
TIMESTAMPS = 1 << 11
RETURN_STACK = 1 << 12
START_AT_ONCE = 1 << 27
EXCLUDE_KERNEL = 1 << 30
EXCLUDE_USER = 1 << 31
USER_MODE = EXCLUDE_KERNEL | START_AT_ONCE | TIMESTAMPS | CONTEXT_IDS

# A setting is the name of an ETM's attribute, a space, and what the shell is to echo into it.
ONLY_THE_WORKLOAD = ("addr_idx 0", f"addr_range {WORKLOAD_ADDRESS:#x} 0x10100000")

DEVICES = "/sys/bus/coresight/devices"
_SAVED_ETM_SETTINGS = ["mode", "syncfreq", "ns_exlevel_vinst", "s_exlevel_vinst"]
_SNAPSHOT_REGISTERS = {
    "TRCCONFIGR": "mgmt/trcconfig",
    "TRCTRACEIDR": "mgmt/trctraceid",
    **{f"TRCIDR{n}": f"trcidr/trcidr{n}" for n in (0, 1, 2, 8, 9, 10, 11, 12, 13)},
}


def capture(
    board: Board,
    snapshot: Path,
    command: str,
    *,
    sink: str = "tmc_etr0",
    cpus: Sequence[int] = (1,),
    settings: Sequence[str] = ONLY_THE_WORKLOAD,
    mode: int = USER_MODE,
    code: Mapping[int, Path] = SMALL,
) -> str:
    """Trace a command into a snapshot that holds the given code. Return what it printed."""
    etms = [f"etm{cpu}" for cpu in cpus]
    saved = _read(board, _for_each(etms, _SAVED_ETM_SETTINGS))
    start = [*_for_each(etms, ["reset 1", f"mode {mode:#x}", "syncfreq 0xa", *settings]),
             f"{sink}/enable_sink 1", *_for_each(etms, ["enable_source 1"])]
    stop = [*_for_each(etms, ["enable_source 0"]), f"{sink}/enable_sink 0",
            *_for_each(etms, ["reset 1"]), *map(" ".join, saved.items())]
    try:
        output = _run(board, f"{_writes(start)}\n{command}")
        _write_snapshot_metadata(board, snapshot, cpus, code)
    finally:
        _run(board, f"{_writes(stop)}\ndd if=/dev/{sink} of=/out/trace.bin bs=256k")
    buffer = board.out / "trace.bin"
    (snapshot / "trace.bin").write_bytes(buffer.read_bytes())
    buffer.unlink()
    return output


def decoded(snapshot: Path) -> list[int]:
    """Return the address of each instruction that OpenCSD finds."""
    return expand_ranges(lister_ranges(snapshot))


def timestamps(snapshot: Path, trace_id: int) -> list[int]:
    pattern = rf"ID:{trace_id:x}; \w+TIMESTAMP\( \[ TS=(\w+)"
    return [int(time, 16) for time in re.findall(pattern, lister_output(snapshot))]


def is_slices_of(snapshot: Path, path: Sequence[int]) -> bool:
    """Tell whether the trace follows the path, and skips ahead only where it says so."""
    rest = _as_text(path)
    for part in lister_output(snapshot).split("TRACE_ON("):
        if piece := _as_text(expand_ranges(parse_ranges(part))):
            _, found, rest = rest.partition(piece)
            if not found:
                return False
    return True


def _as_text(addresses: Sequence[int]) -> str:
    return "".join(f"<{address:x}>" for address in addresses)


def _for_each(devices: Sequence[str], suffixes: Sequence[str]) -> list[str]:
    return [f"{device}/{suffix}" for device in devices for suffix in suffixes]


def _run(board: Board, script: str) -> str:
    result = board.run(f"set -e; cd {DEVICES}\n{script}")
    assert result.status == 0, result.stderr
    return result.stdout


def _read(board: Board, attributes: Sequence[str]) -> dict[str, str]:
    values = _run(board, f"cat {' '.join(attributes)}").splitlines()
    return dict(zip(attributes, values, strict=True))


def _writes(settings: Sequence[str]) -> str:
    pairs = (setting.split(maxsplit=1) for setting in settings)
    return "\n".join(f"echo {value} >{attribute}" for attribute, value in pairs)


def _write_snapshot_metadata(
    board: Board, folder: Path, cpus: Sequence[int], code: Mapping[int, Path]
) -> None:
    devices = [f"{kind}{cpu}" for kind in ("cpu", "etm") for cpu in cpus]
    _write_ini(folder / "snapshot.ini", {
        "snapshot": {"version": "1.0"},
        "device_list": {device: f"{device}.ini" for device in devices},
        "trace": {"metadata": "trace.ini"},
    })
    _write_ini(folder / "trace.ini", {
        "trace_buffers": {"buffers": "buffer0"},
        "buffer0": {"name": "sink", "file": "trace.bin", "format": "coresight"},
        "source_buffers": {f"etm{cpu}": "sink" for cpu in cpus},
        "core_trace_sources": {f"cpu{cpu}": f"etm{cpu}" for cpu in cpus},
    })
    for file in code.values():
        (folder / file.name).write_bytes(file.read_bytes())
    for cpu in cpus:
        registers = _read(board, [f"etm{cpu}/{file}" for file in _SNAPSHOT_REGISTERS.values()])
        _write_ini(folder / f"cpu{cpu}.ini", {
            "device": {"name": f"cpu{cpu}", "class": "core", "type": "Cortex-A53"},
            **{f"dump{index}": {"file": file.name, "address": f"{address:#x}"}
               for index, (address, file) in enumerate(code.items())},
        })
        _write_ini(folder / f"etm{cpu}.ini", {
            "device": {"name": f"etm{cpu}", "class": "trace_source", "type": "ETM4"},
            "regs": dict(zip(_SNAPSHOT_REGISTERS, registers.values())),
        })


def _write_ini(file: Path, sections: Mapping[str, Mapping[str, str]]) -> None:
    with file.open("w") as ini:
        for section, entries in sections.items():
            print(f"[{section}]", *map("=".join, entries.items()), sep="\n", file=ini)
