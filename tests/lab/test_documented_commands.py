"""The commands of the documents that need a board, and completion of its devices' names."""

import pytest

from documented import shown_commands

STAND_INS = """cd "$(mktemp -d)"
ssh() { shift; "$@"; }
ln -s /bin/dynamic server; ln -s /bin/small program
cskit dump -o board.tar.gz 2>/dev/null; cskit topology --format yaml >board.yaml
set -o pipefail
"""


@pytest.mark.parametrize("line", [shown.line for shown in shown_commands(on_a_board=True)])
def test_command(board, line):
    waits_for_an_event = "--stop-on" in line and " -- " not in line
    result = board.run(STAND_INS + "timeout -s INT 3 " * waits_for_an_event + line
                       + '\nstatus=$?; rm -r "$PWD"; exit $status', timeout=300)

    assert result.status == 0, result.stderr


@pytest.mark.parametrize("words, names", [("capture --sink tmc", ["tmc_etf0", "tmc_etr0"]),
                                          ("capture -s etm", []),
                                          ("smoke --skip fun", ["funnel0"])])
def test_device_names_are_completed(board, words, names):
    assert sorted(board.run(f"cskit --complete {words}").stdout.split()) == names
