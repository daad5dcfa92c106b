"""A dump has all that cskit reads, and nothing else."""

import json

import pytest

import fdt
from doctor_reports import boards_of
from dumps import DEFERRED, SAMPLE_DUMP, TREE, Dump
from locations import REPOSITORY
from marks import IS_FULL_RUN, only_in_full_run
from tree_files import HEALTHY, TREES, compile_source

RELEASE = "6.12.122+deb12-arm64"
SECRET = "hunter2"


@pytest.fixture
def cut_down(cskit, tmp_path):
    def run(copy, name="dump.tar.gz"):
        result = cskit("dump", "--board", copy, "-o", tmp_path / name)
        assert result.returncode == 0, result.stderr
        return tmp_path / name

    return run


@pytest.fixture
def entries_of(cut_down, tmp_path):
    return lambda dump: Dump.read(cut_down(dump.save(tmp_path / "copy.tar.gz"))).entries


@pytest.fixture
def assert_same_answers(cskit, cut_down):
    def answers(command, boards):
        result = cskit(*command, "--json", *boards)
        reports = [json.loads(result.stdout)] if command == ["topology"] else boards_of(result)
        assert result.returncode in (0, 1), result.stderr
        return [{**report, "source": None, "status": result.returncode} for report in reports]

    def check(copies):
        dumps = [cut_down(copy, f"{copy.name}.dump") for copy in copies]
        for command in ["dtcheck"], ["dtcheck", "--linux", "4.9"], ["doctor"]:
            for copy, whole, cut in zip(copies, answers(command, copies), answers(command, dumps),
                                        strict=True):
                assert "error" not in whole and cut == whole, copy.name
        for copy, dump in zip(copies, dumps):
            assert answers(["topology"], [dump]) == answers(["topology"], [copy]), copy.name

    return check


def copy_with_tree(root):
    dump = Dump()
    dump["sys/bus"] = None
    dump.add_tree(root)
    return dump


def test_trees_give_the_same_answers(assert_same_answers, tmp_path):
    """An ordinary run takes one tree for each rule, and a third of the legitimate ones."""
    faulty, legitimate = (sorted(TREES.glob(f"{kind}/*.dts")) for kind in ("faulty", "legitimate"))
    by_rule, copies = {source.name.split(".")[0]: source for source in faulty}, []
    for source in faulty + legitimate if IS_FULL_RUN else [*by_rule.values(), *legitimate[::3]]:
        copies.append(tmp_path / source.stem)
        copies[-1].write_bytes(copy_with_tree(fdt.unpack(compile_source(source))).pack(""))

    assert_same_answers(copies)


def test_released_dumps_give_the_same_answers(assert_same_answers):
    for dump in SAMPLE_DUMP, *REPOSITORY.glob("tests/fixtures/*/board.tar.gz"):
        assert_same_answers([dump])


@only_in_full_run
def test_real_boards_give_the_same_answers(assert_same_answers, corpus):
    assert_same_answers(sorted(corpus.glob("boards/*.tar.gz")))


def test_no_other_node_or_property_is_kept(entries_of):
    root = fdt.unpack(compile_source(HEALTHY, "-@"))
    soc = root.child("soc")
    wifi = soc.add("wifi@f0000", {"compatible": "acme,wifi", "reg": [0xf0000, 0x1000],
                                  "label": SECRET, "qcom,calibration": SECRET})
    wifi.add(f"network-{SECRET}", {"compatible": SECRET})
    root.add("chosen", {"bootargs": SECRET}).add("screen", {"compatible": SECRET, "reg": [1] * 4})
    root.child("__symbols__")[SECRET] = wifi.path
    for node in root.walk():
        node["wifi-psk"] = node["cloud-token"] = node[SECRET] = SECRET
    entries = entries_of(copy_with_tree(root))

    assert not [word for word in (SECRET, "wifi-psk", "cloud-token") if word in repr(entries)]
    assert {f"{TREE}/soc/wifi@f0000/reg", f"{TREE}/__symbols__/etm1"} <= set(entries)


@pytest.mark.parametrize("path, given, kept", [
    ("dmesg.txt", [
        f"[ 1.0] samba: user {SECRET}",
        f"[ 1.0] audit: type=1400 name=\"/home/{SECRET}/coresight.c\"",
        f"[ 1.0] systemd[1]: Started coresight for {SECRET}",
        f"[ 1.0] coresight-{SECRET}[77]: unhandled exception",
        f"[ 1.0] Kernel command line: coresight_etm4x.boot_enable=1 psk={SECRET}",
        f"[ 1.0] Hardware name: {SECRET} CoreSight board",
        f"Jan  1 00:00:01 {SECRET} kernel: coresight etm0: initialized",
        "<3>[ 1.0][ T1] coresight tmc_etr0: buffer at ffff800081234000",
        "[ 1.0] OF: amba_device_add() failed (-16) for /etm@1000",
        f"[ 1.0] OF: /{SECRET}: no clock",
    ], [
        "coresight etm0: initialized",
        "[ 1.0][ T1] coresight tmc_etr0: buffer at ????????????????",
        "[ 1.0] OF: amba_device_add() failed (-16) for /etm@1000",
    ]),
    ("proc/cmdline", [
        f'maxcpus=2 token={SECRET}kpti coresight_key={SECRET} note="a cma={SECRET} b" nohlt '
        f"modprobe.blacklist={SECRET},coresight_tmc coresight_etm4x.boot_enable=1 -- cma={SECRET}",
    ], ["maxcpus=2 nohlt modprobe.blacklist=coresight_tmc coresight_etm4x.boot_enable=1"]),
    (f"boot/config-{RELEASE}", [
        f'CONFIG_CMDLINE="coresight_etm4x.boot_enable=1 psk={SECRET}"',
        f'CONFIG_CORESIGHT_OWNER="{SECRET}"', "CONFIG_CORESIGHT=m",
        "# CONFIG_ARM_SPE_PMU is not set",
    ], ["CONFIG_CORESIGHT=m", "# CONFIG_ARM_SPE_PMU is not set"]),
    ("proc/modules", [
        f"{SECRET} 4096 1 coresight_stm, Live 0x1", f"coresight 4096 1 {SECRET}, Live 0x1",
    ], ["coresight"]),
    (f"lib/modules/{RELEASE}/modules.dep", [
        f"extra/{SECRET}.ko: kernel/coresight.ko", f"kernel/coresight-tmc.ko: extra/{SECRET}.ko",
    ], ["kernel/coresight-tmc.ko:"]),
    (DEFERRED, [f"1000.{SECRET}\tno clock", "7f030000.etr\tno clock"], ["7f030000.etr\tno clock"]),
    ("proc/version", [f"Linux version 6.1.0-18-arm64 ({SECRET}@host) #1 SMP Debian 6.1.76-1"],
     ["Linux version 6.1.0-18-arm64 6.1.76"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_kernels_files_are_cut_down(entries_of, path, given, kept):
    dump = Dump.read()
    dump[path] = "\n".join(given)

    assert entries_of(dump)[path].decode().splitlines() == kept


def test_tree_alone_makes_no_dump(cskit):
    result = cskit("dump", "--board", HEALTHY)

    assert result.returncode == 3 and "no copy of /sys" in result.stderr
