"""Device trees of any size and shape, for tests and benchmarks."""

import itertools

from fdt import Node

_FUNNEL_INPUTS = 8


class Soc:
    """A tree whose nodes are all well formed, however they are linked."""

    def __init__(self) -> None:
        self._phandles = itertools.count(1)
        self._clock = next(self._phandles)
        self.root = Node()
        self.root["#address-cells"] = self.root["#size-cells"] = 1
        self.root.add("clock", {"#clock-cells": 0, "phandle": self._clock})
        self.cpus = self.root.add("cpus", {"#address-cells": 1, "#size-cells": 0})
        self.components: list[Node] = []

    def add(self, name: str, model: str) -> Node:
        address = 0x10000000 + 0x1000 * len(self.components)
        self.components.append(self.root.add(f"{name}@{address:x}", {
            "compatible": [f"arm,coresight-{model}", "arm,primecell"],
            "reg": [address, 0x1000], "clocks": self._clock, "clock-names": "apb_pclk"}))
        return self.components[-1]

    def add_cpu(self) -> int:
        number, phandle = len(self.cpus.children), next(self._phandles)
        self.cpus.add(f"cpu@{number:x}", {"device_type": "cpu", "reg": number, "phandle": phandle})
        return phandle

    def add_tracer(self) -> Node:
        tracer = self.add("etm", "etm4x")
        tracer["cpu"] = self.add_cpu()
        return tracer

    def link(self, source: Node, target: Node) -> None:
        ends = self._add_endpoint(source, "out-ports"), self._add_endpoint(target, "in-ports")
        for near, far in ends, ends[::-1]:
            near["remote-endpoint"] = far.cells("phandle")

    def _add_endpoint(self, component: Node, side: str) -> Node:
        ports = component.child(side) or component.add(side)
        port = ports.add(f"port@{len(ports.children):x}", {"reg": len(ports.children)})
        return port.add("endpoint", {"phandle": next(self._phandles)})


def server(cpus: int) -> Soc:
    """A healthy SoC: a tracer for each CPU, and funnels that merge them all into one buffer."""
    soc = Soc()
    level = [soc.add_tracer() for _ in range(cpus)]
    while len(level) > 1:
        feeders, level = level, []
        for index, feeder in enumerate(feeders):
            if index % _FUNNEL_INPUTS == 0:
                level.append(soc.add("funnel", "dynamic-funnel"))
            soc.link(feeder, level[-1])
    soc.link(level[0], soc.add("etr", "tmc"))
    return soc
