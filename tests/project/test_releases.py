"""What each release stored, printed and accepted, every later one must too.

The captures in tests/fixtures/ are from the virtual board, less the kernel's vDSO.
"""

import json
import re

import pytest

from locations import REPOSITORY

RELEASES = sorted((REPOSITORY / "tests/fixtures").iterdir())
REPORTS = [(release, line, report) for release in RELEASES
           for line, report in json.loads((release / "reports.json").read_text()).items()]


def without_additions(new, old):
    """@new, less the keys that @old does not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


@pytest.mark.parametrize("release, line, report", REPORTS,
                         ids=[f"{release.name}: {line}" for release, line, _ in REPORTS])
def test_stored_file_gives_the_same_report(cskit, release, line, report):
    result = cskit(*line.split(), "--json", cwd=release)

    assert result.returncode == 0, result.stderr
    assert without_additions(json.loads(result.stdout), report) == report


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_options_stay(cskit, release):
    for line in (release / "options").read_text().splitlines():
        command, options = line.split(": ")
        offered = re.findall(r"^  (?:(-\w),)? +(--[\w-]+)", cskit(*command.split(), "-h").stdout,
                             re.MULTILINE)
        assert set(options.split()) <= {spelling for pair in offered for spelling in pair}
