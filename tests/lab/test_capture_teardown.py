"""However a capture ends, the board is as it was: the fixture checks that after each test."""

import pytest

from captures import capture, decoded_addresses, run_script
from manual_capture import DEVICES

# Leaves a capture running as $capture, once its command has run "small".
START_A_CAPTURE = """
    rm -f /tmp/started; mkfifo /tmp/started
    cskit capture --json -o $folder --cpu 1 --buffer-size 2M -- \\
        sh -c 'small; echo >/tmp/started; sleep 999 & trap "kill $!" TERM; wait' &
    capture=$!
    read line </tmp/started
"""


@pytest.fixture
def change(board):
    """Runs a script now, and its undoing when the test is over."""
    undoings = []

    def run(script, undoing):
        undoings.append(undoing)
        assert board.run(f"set -e; cd {DEVICES}; {script}").status == 0

    yield run
    for undoing in reversed(undoings):
        assert board.run(f"set -e; cd {DEVICES}; {undoing}").status == 0


def assert_refused(attempt, *phrases):
    assert (attempt.status, attempt.stdout) == (3, "")
    for phrase in phrases:
        assert phrase in attempt.message
    assert not attempt.folder.exists()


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
    assert board.run(f"cat {DEVICES}/{sink}/enable_sink").stdout == "1\n"


@pytest.mark.parametrize("arguments, phrases", [
    ("--buffer-size 2G -- small", ["no room", "--buffer-size 32M fits now"]),
    ("--buffer-size 5000 -- small", ["multiple of 4K"]),
    ("--sink tmc_etf0 --buffer-size 1M -- small", ["tmc_etf0", "fixed size"]),
    ("--sink tpiu0 -- small", ["tpiu0", "choose from tmc_etf0, tmc_etr0"]),
    ("--sink nonesuch -- small", ["no device called nonesuch"]),
    ("--cpu 4 -- small", ["no CPU 4"]),
    ("-- nonesuch", ["cannot run nonesuch", "No such file"]),
])
def test_impossible_request(board, arguments, phrases):
    assert_refused(capture(board, arguments), *phrases)


def test_full_disk(board, change):
    change("mkdir /tmp/tiny; mount -t tmpfs -o size=8k none /tmp/tiny",
           "umount /tmp/tiny; rmdir /tmp/tiny")
    attempt = run_script(board, "cskit capture --json -o /tmp/tiny/trace -c 1 -- small")

    assert_refused(attempt, "No space left", "the capture is in /tmp/cskit-rescued-")


def test_folder_that_is_not_empty_is_left_alone(board):
    attempt = run_script(board, "mkdir $folder; echo mine >$folder/notes;"
                                "cskit capture -o $folder -- small")

    assert attempt.status == 3
    assert "is not empty" in attempt.message
    assert [file.read_text() for file in attempt.folder.iterdir()] == ["mine\n"]


@pytest.mark.parametrize("program", ["cskit", "cskit-udev"])
def test_missing_device_node(board, change, program):
    change("mv /dev/tmc_etr0 /dev/aside", "mv /dev/aside /dev/tmc_etr0")
    major, minor = board.run("cat /sys/class/misc/tmc_etr0/dev").stdout.strip().split(":")

    assert_refused(capture(board, "-- small", program),
                   f"mknod -m 600 /dev/tmc_etr0 c {major} {minor}")


def test_not_root(board):
    assert_refused(run_script(board, 'su nobody -c "cskit capture -o $folder -- small"'),
                   "Permission denied", "run as root")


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


def test_offline_cpu_is_refused_by_name_and_skipped_otherwise(board, change):
    online = "/sys/devices/system/cpu/cpu2/online"
    change(f"echo 0 >{online}", f"echo 1 >{online}")

    assert_refused(capture(board, "--cpu 2 -- small"), "CPU 2 is offline", online)
    assert [source["cpu"] for source in capture(board, "-- small").report["sources"]] == [0, 1, 3]
