"""Makes a pytest test of each cmocka case.

cmocka cannot list its cases, so a program runs while it is collected, in the repository's root.
"""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from locations import REPOSITORY, VARIANT

SECONDS_TO_FINISH = 120
TAP_PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
TAP_RESULT = re.compile(r"^(ok|not ok) \d+ (-|# SKIP) (.*)\n", re.MULTILINE)


@dataclass
class Outcome:
    name: str
    failure: str | None = None
    skipped: bool = False


def parse_tap(tap):
    _, *fields = TAP_RESULT.split(tap)
    for verdict, mark, name, details in zip(*[iter(fields)] * 4):
        skipped = mark != "-"
        failed = verdict != "ok" and not skipped
        yield Outcome(name, (details or "failed") if failed else None, skipped)


def run_program(program):
    try:
        result = subprocess.run([program], env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"},
                                cwd=REPOSITORY, stdin=subprocess.DEVNULL, capture_output=True,
                                text=True, errors="replace", timeout=SECONDS_TO_FINISH)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [Outcome("program", f"{error}\n'make test-programs' builds it")]
    outcomes = list(parse_tap(result.stdout))
    failures = [outcome for outcome in outcomes if outcome.failure]
    for outcome in failures:
        outcome.failure += result.stderr
    planned = sum(map(int, TAP_PLAN.findall(result.stdout)))
    if not outcomes or len(outcomes) != planned or (result.returncode and not failures):
        outcomes.append(Outcome("program", f"{program} ended with status {result.returncode} after "
                                f"{len(outcomes)} of {planned} cases\n{result.stderr}"))
    return outcomes


class CmockaCase(pytest.Item):
    def __init__(self, *, outcome, **arguments):
        super().__init__(**arguments)
        self.outcome = outcome

    def runtest(self):
        if self.outcome.skipped:
            pytest.skip("the case called skip()")
        if self.outcome.failure:
            pytest.fail(self.outcome.failure, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class CmockaProgram(pytest.File):
    def collect(self):
        for outcome in run_program(VARIANT / "unit" / self.path.stem):
            yield CmockaCase.from_parent(self, name=outcome.name, outcome=outcome)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return CmockaProgram.from_parent(parent, path=file_path)
    return None
