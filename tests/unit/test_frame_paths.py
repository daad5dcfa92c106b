"""test_frames.c, once for each way that the deformatter can be compiled."""

import os
import platform
import subprocess

import pytest

from locations import BUILD

HOST_PATH = {"x86_64": "SSE2", "aarch64": "NEON"}.get(platform.machine(), "plain C")


@pytest.mark.parametrize("path, command", [
    (HOST_PATH, [BUILD / "unit/test_frames"]),
    ("plain C", [BUILD / "unit/test_frames-plain"]),
    ("NEON", ["qemu-aarch64", BUILD / "unit/test_frames-arm64"]),
], ids=["host", "plain", "arm64"])
def test_frames(path, command):
    result = subprocess.run(command, env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"},
                            capture_output=True, text=True, timeout=120)

    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[-1] == f"# ok - {path}"
