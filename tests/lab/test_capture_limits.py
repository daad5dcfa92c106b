"""The limits that only a running capture meets. The others are in tests/limits."""

import pytest

from captures import run_script
from limit_table import CAPS, KIB, LARGE_CAPS, limit_of
from manual_capture import DEVICES
from marks import only_in_full_run
from smoke_runs import ETR, only, smoke
from vboard import Board

FREE_KIB = 16


@limit_of("Drained trace")
def test_drained_trace(board, change, limit):
    change(f"sed '/^MemAvailable/s/[0-9][0-9]*/{FREE_KIB}/' /proc/meminfo >/tmp/meminfo; "
           "mount --bind /tmp/meminfo /proc/meminfo", "umount /proc/meminfo; rm /tmp/meminfo")
    result = run_script(board, f"(ulimit -d {CAPS[0] // KIB}; ulimit -t {CAPS[1]}; "
                        "cskit capture -o $folder -b 1M --drain-every 20ms -- "
                        "sh -c 'for i in $(seq 300); do small; sleep 0.1; done')")

    assert result.status == 0, result.stderr
    assert "fill half of the free memory" in " ".join(result.stderr.split())
    assert sum(file.stat().st_size for file in result.folder.glob("*.bin")) >= (
        FREE_KIB * KIB * limit // 100)


@only_in_full_run
@limit_of("Trace sent to make a sink wrap")
@pytest.mark.parametrize("room_for_a_marker, result", [(256, "pass"), (384, "skip")])
def test_large_sink(limit, room_for_a_marker, result):
    """A marker is about 300 bytes. A file laid over buffer_size keeps the ETR from shrinking."""
    memory, seconds = LARGE_CAPS
    with Board("roomy") as board:
        assert board.run(f"cd {DEVICES}/tmc_etr0 && echo {limit * room_for_a_marker:#x} | "
                         "tee buffer_size >/tmp/size && mount --bind /tmp/size buffer_size"
                         ).status == 0
        report = smoke(board, only(1, etr=True),
                       f"ulimit -d {memory // KIB}; ulimit -t {5 * seconds}; cskit")

    assert (report.status, report.tests[f"wrap.{ETR}"]["result"]) == (0, result), report.text
