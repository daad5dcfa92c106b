"""capture --stm, on the real drivers."""

import contextlib
import json
import re

import pytest

from captures import SHOW_STATE, assert_refused, capture, run_script
from manual_capture import DEVICES
from marks import only_in_full_run
from stm_listing import flooded, listed_packets, listed_payloads
from vboard import Board

pytestmark = only_in_full_run

CONFIGFS = "/sys/kernel/config"
POLICIES = f"{CONFIGFS}/stp-policy"
SAID = ["prepared", "computed 42 things\n", "done"]
SHOW_STM_STATE = f"""{SHOW_STATE}
grep -c configfs /proc/mounts
unshare -m sh -c 'mount -t configfs none /jobs; cd /jobs; find .; grep -r . .' 2>&1"""


@pytest.fixture
def board(booted):
    board = booted("complete")
    before = board.run(SHOW_STM_STATE).stdout
    yield board
    assert board.run(SHOW_STM_STATE).stdout == before


@pytest.fixture(scope="module")
def newest():
    """A boot of its own, since a message makes this kernel's UBSAN warn."""
    with Board("newest") as board:
        yield board


@contextlib.contextmanager
def policy(board, name, *settings):
    """Someone else's, with the node "theirs". It must be left as it was."""
    assert board.run("\n".join([
        f"set -e; mount -t configfs none {CONFIGFS}; mkdir -p {POLICIES}/{name}/theirs",
        f"cd {POLICIES}/{name}; echo 0 99 >theirs/channels", *settings])).status == 0
    before = board.run(SHOW_STM_STATE).stdout
    try:
        yield
        assert board.run(SHOW_STM_STATE).stdout == before
    finally:
        board.check(f"rmdir {POLICIES}/{name}/*/ {POLICIES}/{name}; umount {CONFIGFS}")


def events_of(cskit, folder, view="calls", *options):
    result = cskit("decode", "--view", view, "--json", *options, folder)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def messages_of(cskit, saved, view="ranges", *options):
    assert saved.status == 0, saved.stderr
    return [event for event in events_of(cskit, saved.folder, view, *options)
            if event["type"] == "message"]


def texts_of(cskit, saved, *options):
    return [message["text"] for message in messages_of(cskit, saved, *options)]


@pytest.mark.parametrize("name", ["board", "newest"])
def test_messages_come_out_whole_and_between_the_right_calls(request, cskit, name):
    saved = capture(request.getfixturevalue(name), "--stm -- messaging")
    assert saved.report["warnings"] == []
    story = [event.get("text") or event["name"] for event in events_of(cskit, saved.folder)
             if event["type"] == "message"
             or event.get("name") in ("prepare", "compute", "finish", "say")]

    assert story == ["prepare", "say", SAID[0], "compute", "say", SAID[1], "finish", "say", SAID[2]]
    assert listed_payloads(listed_packets(saved.folder)) == [text.encode() for text in SAID]


def test_every_view_and_export_has_them(board, cskit, tmp_path):
    saved = capture(board, "--stm -c 1 -- messaging")
    cskit("export", "--to", "perfetto", "-o", tmp_path / "timeline", saved.folder)
    cskit("export", "--to", "snapshot", "-o", tmp_path / "snapshot", saved.folder)
    timeline = json.loads((tmp_path / "timeline").read_text())["traceEvents"]
    calls = [event for event in timeline if event["name"] == "say"]
    instants = [event for event in timeline if "text" in event.get("args", {})]

    assert saved.report["sources"][-1]["messages"] == 3
    for view in ("ranges", "insns", "branches", "calls"):
        assert texts_of(cskit, saved, view) == SAID
    assert texts_of(cskit, saved, "ranges", "--engine", "opencsd") == SAID
    assert [instant["args"]["text"] for instant in instants] == SAID
    assert all(call["ts"] < instant["ts"] < call["ts"] + call["dur"]
               for call, instant in zip(calls, instants, strict=True))
    assert listed_packets(tmp_path / "snapshot") == listed_packets(saved.folder)
    assert '"done" flag' in cskit("decode", "--view", "ranges", "--stm-protocol", "p_basic",
                                  tmp_path / "snapshot").stdout


def test_mapped_ports_keep_their_marks(board, cskit):
    messages = messages_of(cskit, capture(board, "--stm -- messaging ports"))

    assert [(message["channel"], message["data"], message["mark"]) for message in messages] == [
        (0, "616263", "flag"), (1, bytes(range(1, 13)).hex(), "marked"), (0, "efbe", "marked"),
        (1, "", "flag"), (1, "", "trigger")]


def test_children_on_several_cpus_each_keep_their_messages(board, cskit):
    saved = capture(board, "--stm -b 8M -- sh -c 'for cpu in 1 2 4; do "
                           "taskset $cpu messaging flood 300 & done; wait'")
    messages = messages_of(cskit, saved)

    for master in (64, 65, 66):
        assert [message["text"].encode() for message in messages
                if message["master"] == master] == flooded(300)


def test_closing_the_file_thousands_of_times_does_not_stop_the_stm(board, cskit):
    saved = capture(board, "--stm -b 8M -c 1 -- messaging reopen 3000")

    assert [text.encode() for text in texts_of(cskit, saved)] == flooded(3000)


def test_lossless_keeps_every_message(board, cskit):
    saved = capture(board, "--stm --lossless -b 64K -c 1 -- messaging flood 4000")

    assert saved.report["buffers"][0]["bytes"] > 4 << 16
    assert [text.encode() for text in texts_of(cskit, saved)] == flooded(4000)


def test_a_running_process(board, cskit):
    saved = run_script(board, """mkfifo go said
        sh -c 'exec 3>/dev/stm0; read line <go; echo heard >&3' & pid=$!
        cskit capture --stm --pid $pid --stop-on exit -o $folder 2>said &
        { read line; echo >go; cat >&2; } <said; rm go said; wait $!""")

    assert texts_of(cskit, saved) == ["heard\n"]


def test_each_capture_of_a_series_has_its_own(board, cskit):
    saved = run_script(board, """cskit capture --stm -c 1 --stop-on signal --keep-running \\
        -o $folder -- sh -c "echo first >/dev/stm0; kill -USR1 \\$PPID
            until [ -e $folder/*/capture.yaml ]; do sleep 1; done; echo second >/dev/stm0\"""")

    assert saved.status == 0, saved.stderr
    assert [[event["text"] for event in events_of(cskit, folder, "ranges") if "text" in event]
            for folder in sorted(saved.folder.iterdir())] == [["first\n"], ["second\n"]]


def test_an_stm_s_own_trigger_is_not_the_call(board):
    saved = capture(board, "--stm -c 1 --stop-on call=quicksort@/bin/small -- "
                           "sh -c 'messaging ports; sleep 1; small; sleep 9'")

    assert saved.report["trigger"]["frames"][0]["symbol"] == "quicksort"


def test_a_trigger_that_the_messages_overwrite_is_a_failure(board):
    """cskit is stopped meanwhile, or it could notice the trigger in time."""
    saved = capture(board, """--stm -c 1 -b 8K --stop-on call=quicksort@/bin/small -- sh -c '
        kill -STOP $PPID; small; messaging flood 3000; kill -CONT $PPID; sleep 9'""")

    assert saved.status == 1 and "messages may have overwritten" in saved.message


def test_messages_that_a_wrap_has_cut_off_from_their_sync_are_reported(board):
    saved = capture(board, "--stm -c 1 -b 8K -- sh -c 'medium; messaging'")

    assert "of the messages of stm0 could not be read" in saved.message


def test_a_trigger_that_stops_the_sink_ends_the_messages(newest, cskit):
    saved = capture(newest, "--stm -c 1 --stop-on call=finish -- messaging")

    assert texts_of(cskit, saved) == SAID[:2]


def test_a_quiet_program_is_heard_after_a_drain(board, cskit):
    saved = capture(board, "--stm -c 1 --drain-every 300ms -- sh -c 'for n in $(seq 20); do "
                           "echo $n >/dev/stm0 || exit; sleep 0.1; done'")
    heard = [int(text) for text in texts_of(cskit, saved)]

    assert saved.report["command"]["status"] == 0 and saved.report["sources"][-1]["drains"] > 2
    assert heard == sorted(set(heard)) and len(heard) > 12


@pytest.mark.parametrize("options, faults", [("-s tmc_etf0", ()), ("", ["overflow=stm:47"])])
def test_a_wrap_or_an_overflow_leaves_no_part_taken_for_a_whole(board, cskit, options, faults):
    with board.faults(*faults):
        saved = capture(board, f"--stm -c 1 -f say {options} -- messaging flood 4000")
    messages = messages_of(cskit, saved)
    whole = [message["text"].encode() for message in messages
             if not message["lacks_start"] and not message["lacks_end"]]

    assert 50 < len(whole) < 4000 and set(whole) < set(flooded(4000))
    assert saved.report["sources"][-1]["cut_messages"] == len(messages) - len(whole) >= len(faults)


@pytest.mark.parametrize("option", ["", "--all"])
def test_a_strangers_messages_are_saved_only_with_all(board, cskit, option):
    saved = run_script(board, f"""mkfifo go done
        (read line <go; echo a secret >/dev/stm0; echo >done) &
        cskit capture --json -o $folder --stm {option} -- sh -c 'echo >go; read line <done'
        rm go done""")

    assert texts_of(cskit, saved) == (["a secret\n"] if option else [])
    assert len(listed_payloads(listed_packets(saved.folder))) == len(option) // 5
    assert ("is not traced, opened the STM" in saved.message) == (not option)


def test_a_stranger_that_has_the_file_open_is_named(board):
    attempt = run_script(board, """sleep 9 >/dev/stm0 & sleep 0.2
        cskit capture -o $folder --stm -- messaging; status=$?; kill $!; wait; exit $status""")

    assert_refused(attempt, "has /dev/stm0 open", "--all")


def test_a_policy_that_is_there_is_used_and_left_alone(board, cskit):
    with policy(board, "stm0.theirs"):
        added = messages_of(cskit, capture(board, "--stm -- messaging"))
    with policy(board, "stm0.theirs", "mkdir default; echo 7 9 >default/channels"):
        found = messages_of(cskit, capture(board, "--stm -- messaging"))

    assert [(message["channel"], message["text"]) for message in added + found] == [
        (channel, text) for channel in (100, 7) for text in SAID]


def test_sys_t(newest, cskit):
    uuid = "01234567-89ab-cdef-0123-456789abcdef"
    with policy(newest, "stm0:p_sys-t.theirs", "mkdir messaging; cd messaging",
                f"echo {uuid} >uuid; echo 1 >do_len; echo 1 >ts_interval"):
        messages = messages_of(cskit, capture(newest, "--stm -- messaging"))

    assert [(message["uuid"], message["text"]) for message in messages] == [
        (uuid, text) for text in SAID]


def test_debians_own_kernel_is_refused_for_its_lack_of_a_protocol_driver(board):
    attempt = run_script(board, """rmmod stm_p_basic
        cskit capture -o $folder --stm -- messaging; status=$?
        insmod /modules/stm_p_basic.ko; exit $status""")

    assert_refused(attempt, "no STM protocol driver", "CONFIG_STM_PROTO_BASIC")


def test_other_refusals(board, healthy):
    assert_refused(capture(healthy, "--stm -- small"), "has no STM")
    assert_refused(capture(board, "--stm --backend perf -- small"), "only through sysfs")


def test_the_dry_runs_script_does_the_same(board):
    saved = run_script(board, "cskit capture -n -o $folder --stm -c 1 -- messaging >plan; sh plan")

    assert saved.status == 0, saved.stderr
    assert len((saved.folder / "tmc_etr0.bin").read_bytes()) > 1000


@pytest.mark.parametrize("option, texts", [("--all", SAID), ("", [])])
def test_reset_saves_messages_only_if_anyones_were_wanted(board, cskit, option, texts):
    saved = run_script(board, f"""taskset -p 1 $$ >/dev/null
        cskit capture -o $folder --stm -c 1 {option} -- \\
            sh -c 'taskset 2 messaging; sleep 0.3; kill -KILL $PPID'
        cskit reset""")

    assert texts_of(cskit, saved) == texts


@pytest.mark.parametrize("harm", ["kill", "fail"])
@pytest.mark.parametrize("theirs", [False, True])
def test_harm_at_every_step_of_the_stm(board, harm, theirs):
    """And at the steps on either side."""
    command = "cskit capture --force --no-clock -o /tmp/hurt -c 1 --stm -- true"
    with policy(board, "stm0.theirs") if theirs else contextlib.nullcontext():
        before = board.run(SHOW_STM_STATE).stdout
        steps = board.run(f"sabotage kill 0 {command} 3>&1 >/dev/null").stdout.splitlines()
        own = [number for number, step in enumerate(steps, 1) if "stm0" in step]
        for number in sorted({number + offset for number in own for offset in (-1, 0, 1)}):
            result = board.run(f"""sabotage {harm} {number} {command} 3>/dev/null >&3 2>message
                echo $? >&2
                if [ {harm} = kill ] || grep -q 'cskit reset' message; then cskit reset >&2; fi
                rm -rf /tmp/hurt* /tmp/cskit-rescued-*; {SHOW_STM_STATE}""")

            assert result.stdout == before, steps[number - 1]
            assert number not in own or re.search("^(137|3)$", result.stderr, re.MULTILINE)

    assert [steps[number - 1].split()[0] for number in own] == (
        ["mkdir", "write", "write", "write", "rmdir"] if theirs else
        ["mkdir", "mkdir", "write", "write", "rmdir", "rmdir"])
    assert board.check(f"cat {DEVICES}/stm0/enable_source") == "0\n"
