"""Why a board cannot sample with SPE. Each case starts from one that can."""

import struct

import pytest

from doctor_reports import board_of, gists, wording
from dumps import CPUS, PLATFORM, TREE, Dump

NODE = f"{TREE}/spe-pmu"
PMU = "sys/devices/arm_spe_0"
DRIVER = "sys/bus/platform/drivers/arm_spe_pmu"


def board_with_spe():
    dump = Dump.read()
    dump[f"{NODE}/compatible"] = b"arm,statistical-profiling-extension-v1\0"
    dump[f"{NODE}/interrupts"] = struct.pack(">III", 1, 5, 4)
    dump[DRIVER] = None
    dump.link("sys/bus/event_source/devices/arm_spe_0", PMU)
    for cpu in range(4):
        dump[f"{CPUS}/cpu{cpu}/regs/identification/midr_el1"] = "0x00000000413fd0c1"
    return dump


def examine(cskit, tmp_path, removed=(), files=None, logged=None):
    dump = board_with_spe()
    dump.remove(*removed)
    for path, contents in (files or {}).items():
        dump[path] = contents
    if logged:
        dump.log(f"arm_spe_pmu spe-pmu: {logged}")
    return board_of(cskit("doctor", "--json", dump.save(tmp_path / "dump")))


@pytest.mark.parametrize("fault, finding, says", [
    (dict(removed=[PMU, NODE]), "spe-not-described note /", "this design of CPU has SPE"),
    (dict(removed=[PMU], files={f"{NODE}/status": b"disabled\0"}),
     "spe-not-described note /spe-pmu", "is disabled"),
    (dict(removed=[PMU, DRIVER]), "spe-driver-missing warning /spe-pmu", "modprobe arm_spe_pmu"),
    (dict(removed=[PMU, DRIVER, NODE], files={"sys/bus/platform/devices/arm,spe-v1": None,
                                              f"{PLATFORM}/arm,spe-v1": None}),
     "spe-driver-missing warning /", "is not loaded"),
    (dict(removed=[PMU], logged='profiling buffer inaccessible. Try passing "kpti=off" on the '
          "kernel command line"), "spe-not-probed warning /spe-pmu", "KPTI is on, and"),
    (dict(removed=[PMU], files={f"{CPUS}/vulnerabilities/meltdown": "Mitigation: PTI"}),
     "spe-not-probed warning /spe-pmu", "KPTI is on, and"),
    (dict(removed=[PMU], logged="profiling buffer owned by higher exception level"),
     "spe-not-probed warning /spe-pmu", "hypervisor owns"),
    (dict(removed=[PMU], logged="unsupported ID_AA64DFR0_EL1.PMSVer [0] on CPU 0"),
     "spe-not-probed warning /spe-pmu", "the CPU says that it has none"),
    (dict(removed=[PMU]), "spe-not-probed warning /spe-pmu", "at a guess"),
    (dict(removed=[PMU], files={f"{NODE}/interrupts": struct.pack(">III", 0, 5, 4)},
          logged="expected PPI but got SPI (20)"), "spe-interrupt error /spe-pmu", "an SPI"),
    (dict(files={"proc/sys/kernel/perf_event_paranoid": "3"}), "spe-restricted note /spe-pmu",
     "perf_event_paranoid is 3"),
], ids=["no-node", "disabled", "no-module", "acpi", "kpti", "kpti-without-log", "firmware",
        "not-in-cpu", "no-log", "spi", "paranoid"])
def test_one_cause_gives_one_finding(cskit, tmp_path, fault, finding, says):
    board = examine(cskit, tmp_path, **fault)

    assert gists(board) == [finding]
    assert says in wording(board)


@pytest.mark.parametrize("midr, removed, says", [
    ("0x413fd0c1", [], "SPE has probed"),
    ("0x410fd034", [PMU, NODE], "these CPUs have no SPE"),
    ("0x000f0510", [PMU, NODE], "the device tree describes no SPE"),
])
def test_no_finding_without_a_fault(cskit, tmp_path, midr, removed, says):
    board = examine(cskit, tmp_path, removed,
                    {f"{CPUS}/cpu{cpu}/regs/identification/midr_el1": midr for cpu in range(4)})

    assert (gists(board), board["spe"]) == ([], says)
