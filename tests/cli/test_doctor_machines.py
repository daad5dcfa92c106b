"""Old, vendors' and ACPI kernels. machines.py builds them from the kernel's source."""

import pytest

from doctor_reports import board_of, gists, reach, wording
from dumps import CPUS, DEVICES, PLATFORM, TREE
from machines import acpi_server, connect, linux_4_9, vendor_kernel

TRBE_NOTE = "perf-only-sink note arm,trbe:cpu0"


@pytest.fixture
def doctor(cskit, tmp_path):
    return lambda dump: board_of(cskit("doctor", "--json", dump.save(tmp_path / "dump")))


def test_linux_4_9_takes_its_links_from_the_tree(doctor):
    board = doctor(linux_4_9())

    assert gists(board) == []
    assert reach(board) == {cpu: {"/etr@20070000": "yes"} for cpu in (0, 1)}


def test_linux_4_9_with_a_sink_that_perf_cannot_name(doctor):
    board = doctor(linux_4_9("tmc-etr"))

    assert gists(board) == ["sink-name warning /tmc-etr@20070000"]
    assert "call the node etr@20070000" in wording(board)


def test_links_that_nothing_shows_are_not_called_missing(doctor):
    dump = linux_4_9()
    dump.remove(TREE)
    board = doctor(dump)

    assert (gists(board), board["reach"]) == ([], [])
    assert any(text.startswith("the links") for text in board["not_checked"])


def test_vendor_names_are_joined_to_the_tree(doctor):
    board = doctor(vendor_kernel())

    assert gists(board) == ["sink-name warning /tmc@20070000"]
    assert 'write coresight-name = "coresight_tmc_etr"' in wording(board)
    assert reach(board) == {cpu: {"/tmc@20070000": "yes"} for cpu in (0, 1)}


def test_vendor_name_that_is_not_from_the_tree(doctor):
    without_property, without_tree = vendor_kernel(), vendor_kernel()
    without_property.remove(f"{TREE}/tmc@20070000/coresight-name")
    without_tree.remove(TREE)

    assert gists(doctor(without_tree)) == ["sink-name warning 20070000.tmc"]
    for dump in (without_property, without_tree):
        assert "rename it in the firmware or the driver" in wording(doctor(dump))


def test_vendor_capture_is_ended_through_its_own_file(doctor):
    dump = vendor_kernel()
    dump[f"{dump.folder_of('coresight-etm1')}/enable"] = "1"

    assert f"echo 0 >/{DEVICES}/coresight-etm1/enable " in wording(doctor(dump)) + " "


def test_each_ete_reaches_its_own_trbe(doctor):
    board = doctor(acpi_server(with_etr=True))

    assert gists(board) == [TRBE_NOTE]
    assert reach(board) == {cpu: {f"arm,trbe:cpu{cpu}": "perf", "ARMHC97C:00": "yes"}
                            for cpu in (0, 1)}


def test_acpi_device_without_its_driver(doctor):
    dump = acpi_server(with_etr=True)
    dump.unprobe("funnel0")
    dump.remove("sys/bus/platform/drivers/coresight-funnel")
    board = doctor(dump)

    assert gists(board) == ["driver-missing error ARMHC9FF:00", TRBE_NOTE]
    assert reach(board)[0] == {"arm,trbe:cpu0": "perf"}


def test_acpi_tracer_of_an_offline_cpu(doctor):
    dump = acpi_server()
    dump.remove(dump.folder_of("ete1"), dump.folder_of("trbe1"))
    dump[f"{CPUS}/online"] = "0"

    assert gists(doctor(dump)) == ["cpu-offline note ARMHC500:01", TRBE_NOTE]


def test_trbe_under_kpti(doctor):
    dump = acpi_server()
    dump.remove(dump.folder_of("trbe0"), dump.folder_of("trbe1"), f"{PLATFORM}/arm,trbe/driver")
    dump.log("arm_trbe arm,trbe: probe with driver arm_trbe failed with error -95")
    board = doctor(dump)

    assert gists(board) == ["probe-failed error arm,trbe"]
    assert "kpti=off" in wording(board)


def test_ring_on_acpi(doctor):
    dump = acpi_server(with_etr=True)
    connect(dump, "tmc_etr0", 0, "funnel0", 4)

    assert gists(doctor(dump)) == ["cycle error ARMHC9FF:00", TRBE_NOTE]


def test_dtcheck_on_acpi_points_to_doctor(cskit, tmp_path):
    result = cskit("dtcheck", acpi_server().save(tmp_path / "dump"))

    assert result.returncode == 3
    assert "cskit doctor" in result.stderr


@pytest.mark.parametrize("build", [linux_4_9, vendor_kernel, acpi_server,
                                   lambda: acpi_server(with_etr=True)])
def test_machine_matches_its_own_board_file(cskit, tmp_path, build):
    dump, file = build().save(tmp_path / "dump"), tmp_path / "board.yaml"
    file.write_text(cskit("topology", "--format", "yaml", dump).stdout)

    assert cskit("diff", file, dump).returncode == cskit("diff", dump, file).returncode == 0
    assert cskit("doctor", "--expect", file, dump).returncode == 0
    assert cskit("doctor", file).returncode == 0
    for form in ("text", "json", "dot"):
        assert cskit("topology", "--format", form, file).returncode == 0


def test_acpi_input_ports_come_from_sysfs(cskit, tmp_path):
    result = cskit("topology", "--format", "yaml", acpi_server(True).save(tmp_path / "dump"))

    assert '{from: "ARMHC500:01", to: "ARMHC9FF:00", to_port: 1}' in result.stdout
