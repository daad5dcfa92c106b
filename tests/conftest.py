"""Fixtures for every test. CSKIT_BUILD and CSKIT_CORPUS say where the build and the corpus are."""

import os
import subprocess
from pathlib import Path

import pytest

from locations import BUILD, CORPUS

SECONDS_TO_FINISH = 120


@pytest.fixture(scope="session")
def cskit():
    """Runs the program. @stdin is text, bytes or an open file; @env adds to the environment."""

    def run(*args, stdin=None, env=None, cwd=None):
        if isinstance(stdin, bytes):
            stdin = stdin.decode(errors="surrogateescape")
        is_text = isinstance(stdin, str)
        return subprocess.run(
            [BUILD / "cskit", *map(str, args)],
            input=stdin if is_text else None,
            stdin=None if is_text else stdin or subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=SECONDS_TO_FINISH,
        )

    return run


@pytest.fixture(scope="session")
def corpus() -> Path:
    """Other people's recordings and trees, which cannot be part of the repository."""
    if not CORPUS.is_dir():
        pytest.skip(f"there is no corpus at {CORPUS}; set CSKIT_CORPUS")
    return CORPUS
