"""The completions, in real shells on a terminal. tests/lab/ has those of device names."""

import os

import pexpect
import pytest

from locations import BUILD, REPOSITORY

SHELLS = {
    "bash": ("bash --norc", f"source {REPOSITORY}/packaging/cskit.bash"),
    "zsh": ("zsh -f", "fpath=($PWD $fpath); autoload compinit; compinit -uD"),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    """Types a line and a tab, and gives what the line has become."""
    folder = tmp_path_factory.mktemp("completion")
    (folder / "_cskit").symlink_to(REPOSITORY / "packaging/cskit.zsh")
    (folder / "my-board.dtb").touch()
    program, setup = SHELLS[request.param]
    shell = pexpect.spawn(program, cwd=folder, encoding="utf-8", timeout=60,
                          env={"PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "dumb"})
    shell.sendline(f"{setup}; PS1=ready\\>")

    def run(line):
        shell.expect("ready>")
        # Ctrl-A goes to the start of the line.
        shell.sendline(f"{line}\t end\x01echo 'line'=")
        shell.expect("line=(.*) end")
        return shell.match[1]

    yield run
    shell.close()


@pytest.mark.parametrize("typed, whole", [
    ("cskit top", "cskit topology"),
    ("cskit help sm", "cskit help smoke"),
    ("cskit mem re", "cskit mem report"),
    ("cskit mem top --half", "cskit mem top --half-life"),
    ("cskit decode --view pro", "cskit decode --view profile"),
    ("cskit decode --view=pro", "cskit decode --view=profile"),
    ("cskit export -t aut", "cskit export -t autofdo"),
    ("cskit smoke --format ju", "cskit smoke --format junit"),
    ("cskit explain cpu-dup", "cskit explain cpu-duplicate"),
    ("cskit dtcheck --ignore cpu-dup", "cskit dtcheck --ignore cpu-duplicate"),
    ("cskit dtcheck --strict my", "cskit dtcheck --strict my-board.dtb"),
    ("cskit doctor --expect my", "cskit doctor --expect my-board.dtb"),
    ("cskit capture -- ls --buf", "cskit capture -- ls --buf"),
])
def test_line(complete, typed, whole):
    assert complete(typed) == whole
