"""However a capture ends, the board is as it was: the fixture checks that after each test."""

import re

import pytest

from captures import (are_slices_of, assert_refused, capture, decoded_addresses, decoded_events,
                      each_backend, pieces_between_gaps, run_script, total)
from manual_capture import DEVICES

# Leaves a capture running as $capture, once its command has run "small".
START_A_CAPTURE = """
    rm -f /tmp/started; mkfifo /tmp/started
    cskit capture --json -o $folder --cpu 1 --buffer-size 2M -- \\
        sh -c 'small; echo >/tmp/started; sleep 999 & trap "kill $!" TERM; wait' &
    capture=$!
    read line </tmp/started
"""


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_signal_ends_the_capture_and_saves_it(board, small_path, signal):
    saved = run_script(board, f"{START_A_CAPTURE} kill -{signal} $capture; wait $capture")

    assert saved.report["interrupted"]
    assert saved.report["instructions"] > len(small_path)


def test_unusual_settings_are_put_back(board, change, state_of, cskit, small_path):
    change("echo 0x8000800 >etm1/mode; echo 9 >etm1/syncfreq; echo 1 >etm1/ns_exlevel_vinst;"
           "echo 0x20000 >tmc_etr0/buffer_size; echo 1 >tmc_etr0/enable_sink",
           "echo 0x8000000 >etm1/mode; echo c >etm1/syncfreq; echo 4 >etm1/ns_exlevel_vinst;"
           "echo 0x100000 >tmc_etr0/buffer_size; echo 0 >tmc_etr0/enable_sink")
    before = state_of(board)

    assert decoded_addresses(cskit, capture(board, "-c 1 -b 2M -- small")) == small_path
    assert state_of(board) == before


@pytest.mark.parametrize("sink", ["tmc_etf0", "tpiu0"])
def test_stale_sink_does_not_take_the_trace(board, change, small_path, sink):
    change(f"echo 1 >{sink}/enable_sink", f"echo 0 >{sink}/enable_sink")

    assert capture(board, "-c 1 -- small").report["instructions"] == len(small_path)
    assert board.check(f"cat {DEVICES}/{sink}/enable_sink") == "1\n"


@pytest.mark.parametrize("arguments, phrases", [
    ("--buffer-size 2G -- small", ["no room", "--buffer-size 32M fits now"]),
    ("--sink tmc_etf0 --buffer-size 1M -- small", ["tmc_etf0", "fixed size"]),
    ("--sink tpiu0 -- small", ["tpiu0", "choose from tmc_etf0, tmc_etr0"]),
    ("--sink nonesuch -- small", ["no device called nonesuch"]),
    ("--cpu 4 -- small", ["no CPU 4"]),
    ("--filter quicksrot -- small", ["no function or file", "did you mean quicksort?"]),
    ("-f main -f print -f quicksort -f ascending -f run_round -- small",
     ["has 8 address comparators, and this needs 10"]),
    ("--start-at ascending+100000 -- small", ["past the end"]),
    ("--cycles=2 -- small", ["threshold below 4", "--cycles=4"]),
    ("--drain-every branches:100000 -- small", ["no counter of branches"]),
    ("--pid 99999", ["no process 99999"]),
    ("-- nonesuch", ["cannot run nonesuch", "No such file"]),
])
def test_impossible_request(board, arguments, phrases):
    assert_refused(capture(board, arguments), *phrases)


@pytest.mark.parametrize("program", ["cskit", "cskit-udev"])
def test_missing_device_node(board, change, program):
    change("mv /dev/tmc_etr0 /dev/aside", "mv /dev/aside /dev/tmc_etr0")
    major, minor = board.check("cat /sys/class/misc/tmc_etr0/dev").strip().split(":")

    assert_refused(capture(board, "-- small", program),
                   f"mknod -m 600 /dev/tmc_etr0 c {major} {minor}")


@pytest.mark.parametrize("backend, said", [("auto", "perf_event_paranoid"), ("sysfs", "control")])
def test_not_root(board, backend, said):
    command = f"cskit capture --backend {backend} -o /tmp/nobodys -- small"

    assert_refused(run_script(board, f'su nobody -c "{command}"'),
                   "Permission denied", "run as root", said)
    assert board.run("test -e /tmp/nobodys").status == 1


def test_source_that_is_already_tracing_is_left_alone(board, change):
    change("echo 1 >tmc_etf0/enable_sink; echo 1 >etm3/enable_source",
           "echo 0 >etm3/enable_source; echo 0 >tmc_etf0/enable_sink; cat /dev/tmc_etf0 >/dev/null")

    assert_refused(capture(board, "-c 1 -- small"), "etm3 is already tracing")
    flags = board.run(f"cd {DEVICES}; cat etm3/enable_source tmc_etf0/enable_sink")
    assert flags.stdout == "1\n1\n"


def test_second_capture_does_not_disturb_the_first(board, small_path):
    first = run_script(board, f"""{START_A_CAPTURE}
        cskit capture -o /tmp/second -c 2 -- small; echo "second: $?" >&2
        kill $capture; wait $capture""")

    assert "another capture is running" in first.message
    assert "second: 3" in first.message
    assert first.report["instructions"] > len(small_path)


def test_only_root_can_open_the_file_that_is_locked(board):
    result = run_script(board, """
        cskit capture -c 1 -o $folder -- sh -c 'cd /proc/$PPID/fdinfo
            readlink ../fd/$(grep -l ^lock: *) >/tmp/lock' >/dev/null
        su nobody -c "true <$(cat /tmp/lock) || true >$(cat /tmp/lock)" """)

    assert result.message.count("Permission denied") == 2


def test_offline_cpu_is_refused_by_name_and_skipped_otherwise(board, change):
    online = "/sys/devices/system/cpu/cpu2/online"
    change(f"echo 0 >{online}", f"echo 1 >{online}")

    assert_refused(capture(board, "--cpu 2 -- small"), "CPU 2 is offline", online)
    assert [source["cpu"] for source in capture(board, "-- small").report["sources"]] == [0, 1, 3]


@pytest.mark.parametrize("component", ["etm1", "funnel"])
def test_device_that_a_debugger_holds(board, component):
    """With the first, another tracer has been started; with the second, none."""
    with board.faults(f"claimed={component}"):
        attempt = capture(board, "-c 0-1 -- small")

    assert_refused(attempt, "is in use", "external debugger")


def test_perf_says_when_it_could_not_start(board):
    with board.faults("claimed=funnel"):
        attempt = capture(board, "--backend perf -c 1 -- small")

    assert attempt.status == 1
    assert "perf could not start etm1" in attempt.message


@each_backend
def test_flush_that_times_out_is_reported(board, cskit, small_path, backend):
    with board.faults("stuck-flush=etr"):
        saved = capture(board, f"--backend {backend} -c 1 --no-clock -- small")
    pieces = pieces_between_gaps(decoded_events(cskit, saved), ["filter", "drain"])

    assert "the end of the trace may be missing" in " ".join(saved.manifest["warnings"])
    assert saved.manifest["loss"] == "a device did not flush its trace in time"
    assert len(small_path) // 2 < sum(map(len, pieces)) < len(small_path)
    assert are_slices_of(small_path, pieces)


def test_time_slices_that_were_not_flushed_are_not_joined(board):
    """perf stops the sink at each sleep, which then leaves a packet unfinished."""
    with board.faults("stuck-flush=etr"):
        saved = capture(board, "--backend perf -c 1 --no-clock -- alpha-static tick 8")

    assert total(saved.report, "drains") >= 4
    assert total(saved.report, "errors") == total(saved.report, "misfits") == 0


def test_lossless_drains_that_were_not_flushed_are_not_joined(board, cskit, small_path):
    with board.faults("stuck-flush=etr"):
        saved = capture(board, "--backend sysfs -c 1 --no-clock --lossless -b 8K -- small")
    pieces = pieces_between_gaps(decoded_events(cskit, saved), ["filter", "drain"])

    assert total(saved.report, "drains") > 0
    assert are_slices_of(small_path, pieces)


def test_source_is_not_disabled_while_another_program_has_the_sink_open(board, state_of):
    before = state_of(board)
    attempt = run_script(board, f"""{START_A_CAPTURE}
        exec 4</dev/tmc_etr0
        kill $capture; wait $capture; echo "capture: $?" >&2
        cat {DEVICES}/etm1/enable_source
        exec 4<&-
        cskit reset; rm -rf $folder*""")

    assert "capture: 3" in attempt.message
    assert "another program has /dev/tmc_etr0 open" in attempt.message
    assert attempt.stdout.startswith("1\nUndid a killed capture: stopped 1 tracer")
    assert state_of(board) == before


def test_verbose_names_each_write_and_open(board):
    saved = run_script(board, "sabotage kill 0 cskit capture -v -o $folder -c 1 -- small 3>&1")
    written = re.findall(r"^write /sys/.*/(\w+/\w+)$", saved.stdout, re.MULTILINE)

    assert "etm1/enable_source" in written
    assert re.findall(r"writing \S+ to (\S+)", saved.message) == written
    for step in ["holding off deep idle", "freezing the trace", "reading /dev/tmc_etr0"]:
        assert step in saved.message


def test_perf_takes_none_of_the_trace_ids_of_sysfs(board, change):
    """Reading a tracer's ID takes one. There are 111, and a server has more CPUs."""
    change("mount --bind /dev/null etm1/mgmt/trctraceid", "umount etm1/mgmt/trctraceid")
    result = run_script(board, "cskit capture -o $folder -c 1 --backend perf -- small")

    assert result.status == 0, result.stderr


@pytest.mark.parametrize("backend, resets", [("sysfs", True), ("perf", False)])
def test_a_reset_that_renumbers_is_announced_or_avoided(board, backend, resets):
    """The drivers are still 6.12's: only the kernel's release is an old one."""
    saved = run_script(board, f"""echo Linux version 6.1.0 >/tmp/version
        mount --bind /tmp/version /proc/version
        trap 'umount /proc/version; rm /tmp/version' EXIT
        cskit capture -v -o $folder -c 1 --backend {backend} -- small""")

    assert saved.status == 0, saved.stderr
    assert ("etm1/reset" in saved.message) == resets
    assert ("changes the trace IDs" in saved.message) == resets


def test_deep_idle_is_held_off_only_meanwhile(board):
    show = "od -An -td4 -N4 /dev/cpu_dma_latency"
    saved = run_script(board, f"cskit capture --json -o $folder -c 1 -- {show} >/dev/null; {show}")

    assert (int(saved.stderr.split()[0]), int(saved.stdout)) == (0, 2_000_000_000)
