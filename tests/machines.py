"""Machines that the virtual board cannot be. Built from the kernel's source, not recorded."""

import functools
import posixpath

from dumps import CPUS, DEFERRED, DEVICES, PLATFORM, PMU, TREE, Dump
from fdt import Node

_CPU_COUNT = 2
_APB_CLOCK = 100


def _machine(release: str) -> Dump:
    dump = Dump()
    dump["proc/version"] = f"Linux version {release}"
    dump["dmesg.txt"] = b""
    dump[f"{CPUS}/online"] = f"0-{_CPU_COUNT - 1}"
    for cpu in range(_CPU_COUNT):
        dump[f"{CPUS}/cpu{cpu}"] = None
    for folder in (DEVICES, "sys/bus/amba/devices", "sys/bus/platform/devices"):
        dump[folder] = None
    dump.link("sys/bus/event_source/devices/cs_etm", PMU)
    return dump


def _bind(dump: Dump, folder: str, bus: str, driver: str) -> None:
    dump.link(f"sys/bus/{bus}/devices/{posixpath.basename(folder)}", folder)
    dump.link(f"{folder}/driver", f"sys/bus/{bus}/drivers/{driver}")


def _register(dump: Dump, parent: str, name: str, devtype: str, files: dict[str, str]) -> str:
    folder = f"{parent}/{name}"
    dump.link(f"{DEVICES}/{name}", folder)
    for file, text in {"uevent": f"DEVTYPE={devtype}", **files}.items():
        dump[f"{folder}/{file}"] = text
    if "cpu" in files and devtype == "source":
        dump.link(f"{PMU}/cpu{files['cpu']}", folder)
        dump[f"{folder}/trcidr"] = None
        dump[f"{folder}/addr_range"] = b""
    return folder


class _OldBoard:
    """Two ETMs, a funnel and an ETR, with "ports" and "slave-mode" and no connections/."""

    def __init__(self, release: str, by_vendor: bool) -> None:
        self.dump = _machine(release)
        self.by_vendor = by_vendor
        self.root = Node()
        self.root["#address-cells"] = self.root["#size-cells"] = 1
        self.root.add("clock", {"compatible": "fixed-clock", "#clock-cells": 0,
                                "phandle": _APB_CLOCK})

    def build(self, sink_node: str) -> Dump:
        source, sink = ("enable", "curr_sink") if self.by_vendor else ("enable_source",
                                                                       "enable_sink")
        cpus = self.root.add("cpus", {"#address-cells": 1, "#size-cells": 0})
        funnel = self._add("funnel", 0x20040000, "funnel", 0xbb908, "link", {})
        etr = self._add(sink_node, 0x20070000, "tmc", 0xbb961, "sink",
                        {sink: str(int(self.by_vendor))}, vendor_name="tmc-etr")
        self._connect(funnel, etr, 0, phandle=10)
        for cpu in range(_CPU_COUNT):
            cpus.add(f"cpu@{cpu}", {"device_type": "cpu", "reg": cpu, "phandle": 1 + cpu})
            self.dump.link(f"{CPUS}/cpu{cpu}/of_node", f"{TREE}/cpus/cpu@{cpu}")
            etm = self._add("etm", 0x22040000 + cpu * 0x100000, "etm4x", 0xbb95d, "source",
                            {source: "0", "cpu": str(cpu)}, vendor_name=f"etm{cpu}")
            etm["cpu"] = 1 + cpu
            self._connect(etm, funnel, cpu, phandle=20 + 2 * cpu)
        self.dump.add_tree(self.root)
        return self.dump

    def _add(self, name: str, address: int, driver: str, part: int, devtype: str,
             files: dict[str, str], vendor_name: str = "funnel") -> Node:
        node = self.root.add(f"{name}@{address:x}", {
            "compatible": [f"arm,coresight-{driver}", "arm,primecell"], "reg": [address, 0x1000],
            "clocks": _APB_CLOCK, "clock-names": "apb_pclk"})
        node.add("ports", {"#address-cells": 1, "#size-cells": 0})
        sysfs_name = f"{address:x}.{name}"
        parent = f"{PLATFORM}/{sysfs_name}"
        _bind(self.dump, parent, "amba", f"coresight-{driver}")
        self.dump[f"{parent}/id"] = f"{part:08x}"
        self.dump[f"{parent}/uevent"] = f"OF_NAME={name}\nOF_FULLNAME={node.path}"
        if self.by_vendor:
            node["coresight-name"] = sysfs_name = f"coresight-{vendor_name}"
        else:
            self.dump.link(f"{parent}/of_node", TREE + node.path)
        _register(self.dump, parent, sysfs_name, devtype, files)
        return node

    @staticmethod
    def _connect(source: Node, target: Node, target_port: int, phandle: int) -> None:
        for node, port, own, remote in ((source, 0, phandle, phandle + 1),
                                        (target, target_port, phandle + 1, phandle)):
            ports = node.children[0]
            endpoint = ports.add(f"port@{len(ports.children)}", {"reg": port}).add(
                "endpoint", {"phandle": own, "remote-endpoint": remote})
            if node is target:
                endpoint["slave-mode"] = b""


def linux_4_9(sink_node: str = "etr") -> Dump:
    """Its devices are called ADDRESS.nodename."""
    return _OldBoard("4.9.0", by_vendor=False).build(sink_node)


def vendor_kernel() -> Dump:
    """Its names come from "coresight-name". It has curr_sink and enable, and no of_node links."""
    return _OldBoard("3.18.0", by_vendor=True).build("tmc")


def connect(dump: Dump, source: str, output: int, target: str, input_: int) -> None:
    """Add a link to the connections/ of both devices."""
    dump.link(f"{dump.folder_of(source)}/connections/out:{output}", dump.folder_of(target))
    dump.link(f"{dump.folder_of(target)}/connections/in:{input_}", dump.folder_of(source))


def add_acpi_device(dump: Dump, parent: str, driver: str, name: str, devtype: str,
                    files: dict[str, str]) -> None:
    _bind(dump, parent, "platform", driver)
    _register(dump, parent, name, devtype, {**files, "connections/nr_links": "0"})


def acpi_server(with_etr: bool = False) -> Dump:
    """Linux 6.12 with an ETE and a TRBE for each CPU, and perhaps a funnel and an ETR."""
    dump = _machine("6.12.0")
    dump[DEFERRED] = b""
    add = functools.partial(add_acpi_device, dump)

    if with_etr:
        add(f"{PLATFORM}/ARMHC9FF:00", "coresight-funnel", "funnel0", "link", {})
        add(f"{PLATFORM}/ARMHC97C:00", "coresight-tmc-platform", "tmc_etr0", "sink",
            {"enable_sink": "0"})
        connect(dump, "funnel0", 0, "tmc_etr0", 0)
    for cpu in range(_CPU_COUNT):
        add(f"{CPUS}/cpu{cpu}/ARMHC500:{cpu:02x}", "coresight-etm4x", f"ete{cpu}", "source",
            {"enable_source": "0", "cpu": str(cpu)})
        add(f"{PLATFORM}/arm,trbe", "arm_trbe", f"trbe{cpu}", "sink", {"enable_sink": "0"})
        if with_etr:
            connect(dump, f"ete{cpu}", 0, "funnel0", cpu)
    return dump
