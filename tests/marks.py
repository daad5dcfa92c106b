"""Which runs a test belongs to."""

import os

import pytest

from locations import BUILD, VARIANT

IS_FULL_RUN = bool(os.environ.get("CSKIT_FULL"))
only_in_full_run = pytest.mark.skipif(not IS_FULL_RUN, reason="only in 'make test-full'")


def rounds(count):
    """Fewer under the sanitizers, which make a process ten times as slow to start."""
    return range(count if VARIANT == BUILD or IS_FULL_RUN else count // 8)
