"""The page of limits and these tests stay in step."""

import importlib

from limit_table import CAPS, GIB, LARGE_CAPS, LIMITS, MIB, PAGE
from locations import REPOSITORY


def test_every_limit_has_a_case():
    modules = [f"limits.{file.stem}" for file in REPOSITORY.glob("tests/limits/test_*.py")]
    tested = {test.subject for module in [*modules, "lab.test_capture_limits"]
              for test in vars(importlib.import_module(module)).values()
              if hasattr(test, "subject")}

    assert set(LIMITS) <= tested


def test_page_states_the_caps():
    notes = " ".join(PAGE.partition("## Tests")[2].split())

    assert f"| {CAPS[0] // MIB} MiB | {CAPS[1]} s |" in notes
    assert f"| {LARGE_CAPS[0] / GIB} GiB | {LARGE_CAPS[1]} s |" in notes
