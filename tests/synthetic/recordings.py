"""From the bytes of several sources to a sink's frames, and to a capture on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from random import Random

from .runs import Run, Settings, System

WRAP_BARRIER = bytes.fromhex("ffffff7f") * 4
TRACE_IDS = {"etm0": 0x10, "etm1": 0x12, "etm2": 0x6f}
PADDING_ID = 0


def interleave(random: Random, streams: dict[int, bytes]) -> list[tuple[int, int]]:
    """Return each byte with its trace ID."""
    mixed: list[tuple[int, int]] = []
    done = dict.fromkeys(streams, 0)
    while waiting := [owner for owner in streams if done[owner] < len(streams[owner])]:
        owner, count = random.choice(waiting), random.choice([1, 2, 3, 7, 40, 300])
        mixed += [(owner, byte) for byte in streams[owner][done[owner]:done[owner] + count]]
        done[owner] += count
    return mixed


def frames(random: Random, streams: dict[int, bytes]) -> bytes:
    mixed = interleave(random, streams)
    end, at, current, out = len(mixed), 0, None, bytearray()
    mixed += [(PADDING_ID, 0)] * 16
    while at < end:
        flags = 0
        for pair in range(8):
            (owner, byte), (next_owner, next_byte) = mixed[at:at + 2]
            if owner != current:
                current, written, used = owner, [owner << 1 | 1, byte], pair < 7
            elif next_owner != owner and pair < 7:
                # The new ID goes first, with a flag that gives one more byte to the old one.
                current, written, used = next_owner, [next_owner << 1 | 1, byte], True
                flags |= 1 << pair
            else:
                out.append(byte & 0xfe)
                flags |= (byte & 1) << pair
                at, written, used = at + 1, [next_byte], pair < 7
            out += bytes(written[:-1] + [written[-1] if used else flags])
            at += used
    return bytes(out)


@dataclass
class Recording:
    system: System
    settings: Settings
    buffer: bytes
    events: dict[str, list[str]]  # the true ones, by source

    def save(self, folder: Path, framed: bool = True) -> Path:
        folder.mkdir(exist_ok=True)
        (folder / "trace.bin").write_bytes(self.buffer)
        cores = {name.replace("etm", "cpu"): name for name in self.events}
        write_ini(folder / "snapshot.ini", {
            "snapshot": {"version": "1.0"},
            "device_list": {name: f"{name}.ini" for name in [*cores, *self.events]},
            "trace": {"metadata": "trace.ini"}})
        write_ini(folder / "trace.ini", {
            "trace_buffers": {"buffers": "buffer0"},
            "buffer0": {"name": "sink", "file": "trace.bin",
                        "format": "coresight" if framed else "source_data"},
            "source_buffers": dict.fromkeys(self.events, "sink"),
            "core_trace_sources": cores})
        for core, name in cores.items():
            write_ini(folder / f"{core}.ini",
                      {"device": {"name": core, "class": "core", "type": "ARMv8-A"}})
            registers = {**self.settings.registers(), "TRCTRACEIDR": TRACE_IDS[name]}
            write_ini(folder / f"{name}.ini", {
                "device": {"name": name, "class": "trace_source",
                           "type": "ETE" if self.settings.ete else "ETM4"},
                "regs": {register: hex(value) for register, value in registers.items()}})
        self._save_code(folder)
        return folder

    def _save_code(self, folder: Path) -> None:
        programs = [self.system.kernel, *self.system.processes.values()]
        mappings = [{"start": program.base, "end": program.base + len(program.code), "offset": 0,
                     "image": index} for index, program in enumerate(programs)]
        for index, program in enumerate(programs):
            (folder / f"code{index}").write_bytes(program.code)
        (folder / "capture.yaml").write_text(json.dumps({
            "format": 1, "thread_ids": "context-id",
            "images": [{"path": f"/code{i}", "file": f"code{i}"} for i in range(len(programs))],
            "processes": [{"pid": thread, "name": "random", "threads": [thread],
                           "mappings": [mappings[0], mapping]}
                          for thread, mapping in zip(self.system.processes, mappings[1:])]}))


def write_ini(file: Path, sections: dict[str, dict[str, str]]) -> None:
    file.write_text("".join(f"[{section}]\n" + "".join(f"{key}={value}\n"
                                                       for key, value in entries.items())
                            for section, entries in sections.items()))


def record(seed: int, settings: Settings, *, sources: int = 3, wraps: int = 2,
           steps: int = 1000) -> Recording:
    """Each source runs for @steps between one wrap and the next."""
    random = Random(seed)
    recording = Recording(System(random, settings), settings, b"",
                          {name: [] for name in list(TRACE_IDS)[:sources]})
    for wrapped in [False] + [True] * wraps:
        streams = {}
        for name, events in recording.events.items():
            run = Run(random, recording.system, settings, steps)
            lost = random.randint(0, steps // 2) if wrapped else 0
            streams[TRACE_IDS[name]], known = run.from_byte(lost)
            events += ["gap wrap 0 0"] * wrapped + known
        recording.buffer += WRAP_BARRIER * wrapped + frames(random, streams)
    return recording
