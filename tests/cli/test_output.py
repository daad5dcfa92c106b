"""Output that cannot be written, or must not be. decode and mem have their own tests."""

import os
import signal
import subprocess

import pytest

from dumps import SAMPLE_BOARD_FILE, SAMPLE_DUMP
from locations import BUILD

COMMANDS = [["--help"], ["explain"], ["explain", "--json"], ["dump"],
            ["dtcheck", SAMPLE_DUMP], ["dtcheck", "--format", "sarif", SAMPLE_DUMP],
            ["doctor", SAMPLE_DUMP, "absent", "absent"],
            ["diff", "--json", SAMPLE_DUMP, SAMPLE_BOARD_FILE],
            *(["topology", "--format", name, SAMPLE_DUMP] for name in ["text", "yaml", "svg"])]


def run(*command, **options):
    return subprocess.run([BUILD / "cskit", *command], stderr=subprocess.PIPE, text=True,
                          timeout=60, **options)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_cause_is_given_once(command):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as disk, open(writer, "w") as pipe:
        killed = run(*command, stdout=pipe)
        failures = {
            "No space left on device": run(*command, stdout=disk),
            "Broken pipe": run(*command, stdout=pipe, restore_signals=False),
            "Bad file descriptor": run(*command, preexec_fn=lambda: os.close(1)),
        }

    assert (killed.returncode, killed.stderr) == (-signal.SIGPIPE, "")
    for cause, result in failures.items():
        assert (result.returncode, result.stderr) == (
            3, f"cskit: cannot write the output: {cause}\n")


def test_dump_needs_no_standard_output_for_a_file(tmp_path):
    assert run("dump", "-o", tmp_path / "dump", preexec_fn=lambda: os.close(1)).returncode == 0


@pytest.mark.parametrize("exists", [False, True])
def test_dump_follows_no_link(tmp_path, exists):
    target = tmp_path / "target"
    (tmp_path / "link").symlink_to(target)
    if exists:
        target.write_text("precious")
    result = run("dump", "-o", tmp_path / "link")

    assert result.returncode == 3 and "is a symbolic link" in result.stderr
    assert target.read_text() == "precious" if exists else not target.exists()


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_dump_may_name_a_descriptor(cskit, name):
    assert cskit("dump", "-o", name).stdout.startswith("\x1f")


def test_dump_is_private_even_in_place_of_a_public_file(tmp_path):
    old = tmp_path / "old"
    old.touch(0o644)
    os.link(old, tmp_path / "dump")

    assert run("dump", "-o", tmp_path / "dump", umask=0).returncode == 0
    assert ((tmp_path / "dump").stat().st_mode & 0o777, old.read_text()) == (0o600, "")
