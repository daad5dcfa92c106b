"""Which runs a test belongs to."""

import os

import pytest

IS_FULL_RUN = bool(os.environ.get("CSKIT_FULL"))
only_in_full_run = pytest.mark.skipif(not IS_FULL_RUN, reason="only in 'make test-full'")
