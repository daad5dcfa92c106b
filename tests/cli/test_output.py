"""Output that cannot be written. decode and mem have their own tests of this."""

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
