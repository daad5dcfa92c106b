"""examples/capture: a capture of the workload "small" on CPU 1 of the virtual board."""

from locations import REPOSITORY

SAMPLE = REPOSITORY / "examples/capture"

# As "qemu-aarch64 -singlestep" and trc_pkt_lister count them.
INSTRUCTIONS = 62240
RANGES = 14942
BRANCHES = 11794
