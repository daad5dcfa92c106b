"""Where the parts of the board are on the host."""

import os
from pathlib import Path

from .errors import BoardError

LAB = Path(__file__).resolve().parent.parent
REPOSITORY = LAB.parent.parent
BOARDS = LAB / "boards"
GUEST_SCRIPTS = LAB / "guest"

BUILD = Path(os.environ.get("CSKIT_BUILD") or REPOSITORY / "build").resolve()
MODEL = BUILD / "lab/model.so"
WORKLOADS = BUILD / "lab/workloads"
CSKIT_BUILDS = {"cskit": BUILD / "static-arm64/cskit", "cskit-udev": BUILD / "arm64/cskit"}

CACHE = Path(os.environ.get("CSKIT_CACHE") or REPOSITORY / ".cache").resolve()
KERNEL = CACHE / "kernel-arm64"
BUSYBOX = CACHE / "busybox-arm64/bin/busybox"
SYSROOT = CACHE / "sysroot-arm64"
PERF = CACHE / "perf-arm64"  # only the tests fetch it

_MAKE_TARGETS = {
    MODEL: "lab-parts",
    WORKLOADS: "lab-parts",
    KERNEL: "lab-parts",
    BUSYBOX: "lab-parts",
    SYSROOT: "arm64",
}


def require_parts() -> None:
    """Raise BoardError if something that every boot needs is missing."""
    for part, target in _MAKE_TARGETS.items():
        if not part.exists():
            raise BoardError(f"{part} is missing; run 'make {target}'")
