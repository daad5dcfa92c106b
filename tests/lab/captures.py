"""Runs "cskit capture" on a board, and reads what it saved."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import yaml

from vboard import expand_ranges

_folder_numbers = itertools.count()


@dataclass(frozen=True)
class Capture:
    status: int
    stdout: str
    stderr: str
    folder: Path  # on the host

    @property
    def report(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)

    @property
    def manifest(self):
        return yaml.safe_load((self.folder / "capture.yaml").read_text())

    @property
    def message(self):
        """Standard error, with its line breaks undone."""
        return " ".join(self.stderr.split())


def run_script(board, script):
    """Run a script that saves a capture in $folder."""
    name = f"capture{next(_folder_numbers)}"
    result = board.run(f"folder=/out/{name}\n{script}")
    return Capture(result.status, result.stdout, result.stderr, board.out / name)


def capture(board, arguments, program="cskit"):
    return run_script(board, f"{program} capture --json -o $folder {arguments}")


def addresses_in(listing):
    """The address of each instruction in the output of "decode --view ranges"."""
    rows = (line.split() for line in listing.splitlines() if not line.startswith("#"))
    return expand_ranges((int(start, 16), int(end, 16), int(count))
                         for _, start, end, count in rows)


def decoded_addresses(cskit, saved):
    assert saved.status == 0, saved.stderr
    result = cskit("decode", "--view", "ranges", saved.folder)
    assert result.returncode == 0, result.stderr
    return addresses_in(result.stdout)
