"""Each fault does what docs/lab.md says, as the real drivers and OpenCSD see it."""

import re
from pathlib import Path

import pytest

from manual_capture import DEVICES, capture, decoded, is_slices_of, timestamps
from vboard import Board, BoardError, expand_ranges, lister_output
from vboard.reference import parse_ranges

RUN_SMALL = "taskset 2 small"
ONLINE = "/sys/devices/system/cpu/cpu1/online"


def size(snapshot: Path) -> int:
    return (snapshot / "trace.bin").stat().st_size


def test_overflow_leaves_marked_gaps(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    with board.faults("overflow=etm1"):
        capture(board, tmp_path, RUN_SMALL)

    assert lister_output(tmp_path).count("TRACE_ON( [overflow]") >= 5
    assert is_slices_of(tmp_path, small_path)
    assert 0.8 < len(decoded(tmp_path)) / len(small_path) < 1


def test_stuck_flush_times_out(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    count = "dmesg | grep -c 'tmc_etr0: timeout while waiting for completion of Manual Flush'"
    before = int(board.run(count).stdout)
    with board.faults("stuck-flush=etr"):
        capture(board, tmp_path, RUN_SMALL)

    assert int(board.run(count).stdout) == before + 1
    # The trace may end in the middle of a packet, which the lister calls an error.
    trace = expand_ranges(parse_ranges(lister_output(tmp_path, check=False)))
    assert trace and trace == small_path[:len(trace)]


def test_blocked_link_cuts_off_only_what_is_behind_it(
    board: Board, tmp_path: Path, small_path: list[int]
) -> None:
    with board.faults("blocked=replicator"):
        capture(board, tmp_path, RUN_SMALL)
        assert size(tmp_path) == 0
        capture(board, tmp_path, RUN_SMALL, sink="tmc_etf0")
        assert decoded(tmp_path) == small_path


@pytest.mark.parametrize("sink", ["etr", "etf"])
def test_stale_sink_repeats_its_last_capture(board: Board, tmp_path: Path, sink: str) -> None:
    capture(board, tmp_path, RUN_SMALL, sink=f"tmc_{sink}0")
    first = (tmp_path / "trace.bin").read_bytes()
    with board.faults(f"stale={sink}"):
        capture(board, tmp_path, f"{RUN_SMALL}; {RUN_SMALL}", sink=f"tmc_{sink}0")

    assert first and (tmp_path / "trace.bin").read_bytes() == first


def test_corrupt_link(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    with board.faults("corrupt=funnel"):
        capture(board, tmp_path, RUN_SMALL)

    assert size(tmp_path) > 10000
    with pytest.raises((BoardError, AssertionError)):
        assert decoded(tmp_path) == small_path


def test_flaky_etm_loses_the_same_captures_each_time(board: Board) -> None:
    script = f"""cd {DEVICES}; echo 1 >tmc_etf0/enable_sink
    for i in 1 2 3 4 5 6; do
        echo 1 >etm1/enable_source; echo 0 >etm1/enable_source
        read -n 1 _ </dev/tmc_etf0 && echo kept || echo lost
    done; echo 0 >tmc_etf0/enable_sink"""
    outcomes = []
    for _ in range(2):
        with board.faults("flaky=etm1"):
            outcomes.append(board.run(script).stdout.split())

    assert outcomes[0] == outcomes[1] and set(outcomes[0]) == {"kept", "lost"}


def test_frozen_and_skewed_time(board: Board, tmp_path: Path) -> None:
    with board.faults("frozen-time=etm1:77"), board.faults("skewed-time=etm2"):
        capture(board, tmp_path, f"{RUN_SMALL}; taskset 4 small; taskset 8 small", cpus=(1, 2, 3))

    frozen, skewed, true = (timestamps(tmp_path, trace_id) for trace_id in (0x12, 0x14, 0x16))
    assert len(frozen) > 1 and set(frozen) == {77}
    assert skewed[0] - true[0] == pytest.approx(1 << 40, rel=0.01)


def test_etm_lost_in_idle(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    with board.faults("lost-in-idle=etm1"):
        capture(board, tmp_path, f"sleep 0.1; {RUN_SMALL}")
    assert size(tmp_path) == 0
    with board.faults("lost-in-idle=etm1:60000"):
        capture(board, tmp_path, f"sleep 0.1; {RUN_SMALL}")
    assert decoded(tmp_path) == small_path


def test_etm_lost_in_hotplug(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    command = f"{RUN_SMALL}; echo 0 >{ONLINE}; echo 1 >{ONLINE}; {RUN_SMALL}"
    with board.faults("lost-in-hotplug=etm1"):
        capture(board, tmp_path, command)
    assert decoded(tmp_path) == small_path
    capture(board, tmp_path, command)
    assert decoded(tmp_path) == 2 * small_path


def test_etm_sends_anothers_trace_id(board: Board, tmp_path: Path, small_path: list[int]) -> None:
    with board.faults("trace-id=etm2:0x12"):
        capture(board, tmp_path, "taskset 4 small", cpus=(1, 2))

    assert set(re.findall(r"ID:(\w+); OCSD_GEN_TRC_ELEM_INSTR", lister_output(tmp_path))) == {"12"}
    assert decoded(tmp_path) == small_path


@pytest.mark.parametrize("component", ["etm1", "funnel", "etf"])
def test_claimed_component_is_busy(board: Board, component: str) -> None:
    with board.faults(f"claimed={component}"):
        result = board.run(f"""cd {DEVICES}; echo 1 >tmc_etf0/enable_sink
            echo 1 >etm1/enable_source; echo 0 >tmc_etf0/enable_sink; cat /dev/tmc_etf0""")

    assert "Device or resource busy" in result.stderr
