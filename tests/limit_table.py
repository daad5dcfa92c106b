"""The table of docs/limits.md, from which each test of a limit takes its figure."""

import re

import pytest

from locations import REPOSITORY

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
PAGE = (REPOSITORY / "docs/limits.md").read_text()
# Bytes of data, and seconds of CPU.
CAPS, LARGE_CAPS = (384 * MIB, 5), (1280 * MIB, 20)


def _figure(text):
    digits, unit = re.match(r"(\d+(?:,\d{3})*)(?: ([MG]iB))?", text).groups()
    return int(digits.replace(",", "")) * {"MiB": MIB, "GiB": GIB, None: 1}[unit]


def _read_table():
    table = PAGE.partition("\n## ")[0].partition("|---|---|---|\n")[2]
    limits = {}
    for subjects, figures in re.findall(r"^\| (?!\*\*)(.*?) \| (.*?) \|", table, re.MULTILINE):
        for subject, figure in zip(subjects.split("; "), figures.split("; "), strict=True):
            assert subject not in limits, f"{subject} is listed twice"
            limits[subject] = _figure(figure)
    return limits


LIMITS = _read_table()


def limit_of(subject):
    """Marks the test of @subject, and gives it the figure as its argument "limit"."""

    def decorate(test):
        test.subject = subject
        return pytest.mark.parametrize("limit", [LIMITS[subject]])(test)

    return decorate
