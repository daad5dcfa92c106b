"""--stop-on call=, in each of the ways that a board can offer."""

import json

import pytest

from captures import (addresses_in, assert_refused, capture, functions_of, run_script,
                      within_small)
from manual_capture import DEVICES
from marks import only_in_full_run
from running_kernel import kernel_warnings
from sabotage_runs import harm_steps, statuses, steps_of
from vboard import WORKLOADS, lister_output

TRIP = "-b 8K --stop-on call=trip"
# Each board, with what a trigger stops there.
WAYS = {"complete": "tracers", "newest": "sinks"}


@pytest.fixture
def unchanged(booted, state_of):
    """Gives a board by its name, and checks afterwards that it is as it was."""
    states = {}

    def use(name):
        states[name] = state_of(booted(name))
        return booted(name)

    yield use
    for name, before in states.items():
        assert state_of(booted(name)) == before


def calls_around_trigger(cskit, saved, cpu):
    """The calls of the workload's own functions on a CPU, and the trigger among them."""
    result = cskit("decode", "--view", "calls", "--json", "--cpu", str(cpu), saved.folder)
    lines = map(json.loads, result.stdout.splitlines())
    names = (line["name"] if line["type"] == "call" else line["type"] for line in lines)
    return [name for name in names if name in ("before", "trigger", "trip", "after")]


def assert_stopped_at_the_call(cskit, saved, cpu):
    trigger = saved.report["trigger"]

    assert (saved.report["ended_by"], trigger["cpu"]) == ("the trigger", cpu)
    assert [frame["symbol"] for frame in trigger["frames"]][:2] == ["trip", "lead_up"]
    assert calls_around_trigger(cskit, saved, cpu)[-22:] == [*20 * ["before"], "trigger", "trip"]


@only_in_full_run
@pytest.mark.parametrize("cpu", range(4))
@pytest.mark.parametrize("name", WAYS)
def test_every_cpu_stops_at_a_call_on_any(cskit, unchanged, name, cpu):
    board = unchanged(name)
    saved = capture(board, f"{TRIP} -- tripping {cpu}")

    assert_stopped_at_the_call(cskit, saved, cpu)
    assert saved.manifest["trigger"] == WAYS[name]
    assert ("not the sink: before Linux 6.15" in saved.message) == (name == "complete")
    for other in {0, 1, 2, 3} - {cpu}:
        assert set(calls_around_trigger(cskit, saved, other)) == {"before"}
    assert lister_output(saved.folder).count("ELEM_EVENT") == 1
    assert kernel_warnings(board) == []


def test_without_ctis_a_tracer_stops_itself(cskit, board):
    saved = capture(board, f"{TRIP} -- tripping 3")

    assert_stopped_at_the_call(cskit, saved, 3)
    assert "no CTI is described as wired to the external outputs of etm3; tracing CPU 3" in (
        saved.message)
    assert cskit("decode", "--view", "backtrace", "--until", "trigger",
                 saved.folder).stdout.splitlines()[1].split()[2].startswith("trip")
    assert_refused(capture(board, f"{TRIP} --cpu 0-1 -- tripping"), "no CTI is described", "--cpu")


@only_in_full_run
@pytest.mark.parametrize("name, options", [("newest", "--sink tmc_etf0"),
                                           ("complete", "--sink tmc_etf0 --timestamps"),
                                           ("acpi", "--cpu 1 -b 8K")])
def test_other_sinks_and_tracers(cskit, booted, name, options):
    saved = capture(booted(name), f"--stop-on call=trip {options} -- tripping 1")

    assert_stopped_at_the_call(cskit, saved, 1)


def instructions_after_trigger(cskit, saved):
    listing = cskit("decode", "--view", "ranges", "--json", "--cpu", "1", saved.folder).stdout
    after = listing.partition('"trigger"')[2].splitlines()[1:]
    return sum(line["instructions"] for line in map(json.loads, after) if line["type"] == "range")


@only_in_full_run
@pytest.mark.parametrize("name", ["healthy", *WAYS])
def test_cycles_after_the_trigger(cskit, unchanged, name):
    """A cycle of the lab is one instruction, in the kernel too."""
    saved = capture(unchanged(name), f"{TRIP} --cpu 1 --after-trigger 15cycles -- tripping 1")

    assert 15 <= instructions_after_trigger(cskit, saved) <= 30


@only_in_full_run
def test_bytes_after_the_trigger(cskit, unchanged):
    newest = unchanged("newest")
    counts = [instructions_after_trigger(
        cskit, capture(newest, f"-b 64K --stop-on call=trip --cpu 1 --after-trigger {size} "
                               "-- tripping 1")) for size in ("8K", "32K")]

    assert 0 < 3 * counts[0] < counts[1] < 6 * counts[0]
    assert_refused(capture(newest, f"{TRIP} --after-trigger 8K -- tripping"), "would overwrite it")
    assert_refused(capture(unchanged("complete"), f"{TRIP} --after-trigger 2K -- tripping"),
                   "before Linux 6.15", "cycles")


@only_in_full_run
def test_kernel_function(cskit, unchanged):
    saved = capture(unchanged("complete"), "-k --all -b 64K --stop-on call=ksys_sync -- sync")

    assert saved.report["trigger"]["frames"][0]["symbol"] == "ksys_sync"


@only_in_full_run
@pytest.mark.parametrize("name", WAYS)
def test_cskit_does_not_fire_a_kernel_trigger(unchanged, name):
    """It reads sysfs as it waits, and writes there as it starts."""
    saved = capture(unchanged(name), "-k -c 1 -b 64K --stop-on call=ksys_write -- "
                                     "sh -c 'sleep 1; echo >/dev/null; sleep 9'")
    trigger = saved.report["trigger"]

    assert (trigger["name"], trigger["frames"][0]["symbol"]) == ("sh", "ksys_write")


@only_in_full_run
def test_trigger_of_a_killed_capture_is_kept(cskit, unchanged):
    """The main thread fires it, since a stopped cskit learns of no others."""
    board = unchanged("complete")
    board.run(f"""cskit capture -o /out/killed {TRIP} -- tripping 0 3000 2>message &
        until grep -q waiting message; do sleep 0.1; done
        sleep 1; kill -STOP $!; sleep 6; kill -KILL $!; cskit reset""")

    assert cskit("decode", "--until", "trigger", "--view", "calls",
                 board.out / "killed").returncode == 0


@only_in_full_run
def test_channel_in_use_is_left_alone(cskit, booted):
    board = booted("complete")
    channels = f"{DEVICES}/cti_cpu0/channels"

    def take(verb, numbers):
        board.check("; ".join(f"echo {number} 1 >{channels}/trigin_{verb}" for number in numbers))

    take("attach", [0, 1, 3])
    try:
        plan = board.check(f"cskit capture -n {TRIP} -- tripping")
        saved = capture(board, f"{TRIP} -- tripping 2")
        in_use = board.check(f"cat {DEVICES}/cti_*/channels/chan_inuse").split()
        take("attach", [2])
        refused = capture(board, f"{TRIP} --all -- tripping")
    finally:
        take("detach", range(4))

    assert "put cti_cpu3/channels/trigin_attach '2 4'" in plan
    assert_stopped_at_the_call(cskit, saved, 2)
    assert in_use == ["0-1,3"]
    assert_refused(refused, "each channel of the matrix")


@only_in_full_run
def test_another_process_does_not_end_the_capture(cskit, unchanged):
    """Both copies are at one address. The stranger calls first, and is gone when ours does."""
    saved = run_script(unchanged("complete"), f"""
        cskit capture --json -o $folder {TRIP} -- tripping-static 0 9000 2>message &
        until grep -q waiting message; do sleep 0.1; done
        tripping-static 2; wait $!""")

    assert_stopped_at_the_call(cskit, saved, 0)
    assert "another process ran the trigger's address" in saved.manifest["warnings"][0]


@only_in_full_run
@pytest.mark.parametrize("name", WAYS)
def test_trigger_is_armed_again_in_a_series(cskit, unchanged, name):
    command = "for n in 1 2; do tripping-static $n; until [ -e $0/00$n ]; do sleep 1; done; done"
    saved = capture(unchanged(name), "-b 64K --stop-on call=trip@/bin/tripping-static "
                                     f"--keep-running -- sh -c '{command}' $folder")

    assert [(json.loads(line)["trigger"] or {}).get("cpu")
            for line in saved.stdout.splitlines()] == [1, 2, None]


@only_in_full_run
@pytest.mark.parametrize("series", ["", "--keep-running"])
def test_overwritten_trigger_fails_the_run(unchanged, series):
    """The last capture of the series is sound, and must not hide the first one's loss."""
    saved = run_script(unchanged("complete"), f"""
        cskit capture --json -o $folder -b 4K --after-trigger 65535cycles {series} \\
            --stop-on call=trip -- tripping-static 1""")

    assert saved.status == 1
    assert saved.message.count("the call is not in the trace") == 1
    assert saved.stdout.count('"ended_by"') == (2 if series else 1)


@pytest.mark.parametrize("option", ["--stop-on call=trip+2", "--start-at trip+5"])
def test_offset_within_an_instruction_is_refused(unchanged, option):
    saved = run_script(unchanged("complete"),
                       f"cskit capture -o $folder {option} -- tripping-static")

    assert_refused(saved, "is in the middle of an instruction")


@only_in_full_run
@pytest.mark.parametrize("name", WAYS)
def test_script_of_a_dry_run(cskit, unchanged, small_path, name):
    saved = run_script(unchanged(name), "cskit capture -n -o $folder -b 64K -c 1 "
                                        "--stop-on call=quicksort -- small >plan; sh plan")
    ranges = cskit("decode", "--view", "ranges", "--image", WORKLOADS / "small",
                   saved.folder / "tmc_etr0.bin").stdout
    addresses = within_small(addresses_in(ranges))
    call = small_path.index(functions_of(WORKLOADS / "small")["quicksort"][0])

    assert (saved.status, addresses) == (0, small_path[:len(addresses)])
    assert call < len(addresses) < call + 30


@only_in_full_run
@pytest.mark.parametrize("harm", ["kill", "fail"])
@pytest.mark.parametrize("name", WAYS)
def test_harm_at_every_step(booted, state_of, small_path, name, harm):
    command = ("cskit capture --force --no-clock -o /tmp/hurt -c 1 --stop-on call=quicksort "
               "--after-trigger 99cycles -- small")
    steps = steps_of(booted(name), command)
    outcomes = harm_steps(booted(name), state_of, small_path, harm, command,
                          range(1, len(steps) + 1))

    assert any("trigout_detach" in step for step in steps)
    assert outcomes == [f"{status} {step}" for status, step in zip(statuses(harm, steps), steps)]
