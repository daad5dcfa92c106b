"""A buffer that was read from the sink by hand, with the registers from a dump."""

import json

import pytest

from examinations import take_dump
from manual_capture import capture
from vboard import WORKLOADS, expand_ranges


@pytest.mark.parametrize("where", ["host", "board"])
def test_bare_buffer_with_the_boards_registers(cskit, board, small_path, tmp_path, where):
    capture(board, tmp_path, "taskset 2 small")
    files = {"buffer": tmp_path / "trace.bin", "program": WORKLOADS / "small"}
    for name, file in files.items():
        (board.out / name).write_bytes(file.read_bytes())
    dump = take_dump(board, "--registers")
    command = f"decode --view ranges --json --image program --board {dump.name} buffer"
    result = (cskit(*command.split(), cwd=board.out) if where == "host"
              else board.run(f"cd /out && cskit {command}"))

    ranges = [event for event in map(json.loads, result.stdout.splitlines())
              if event["type"] == "range"]
    assert result.stderr == ""
    assert {event["source"] for event in ranges} == {"etm1"}
    assert expand_ranges((int(event["start"], 16), int(event["end"], 16), event["instructions"])
                         for event in ranges) == small_path
