"""Single faults, each of which can be put into any tree at any place where it makes sense."""

from collections import namedtuple
from dataclasses import dataclass

import fdt

NO_SUCH_PHANDLE = 0x7FFFFF
Mutation = namedtuple("Mutation", "places severity where apply")
MUTATIONS = {}


@dataclass
class Link:
    source: fdt.Node
    output: fdt.Node
    target: fdt.Node
    input: fdt.Node


def is_a(node, word):
    return any(word in compatible for compatible in node.strings("compatible"))


def is_component(node):
    return (is_a(node, "coresight") or is_a(node, "embedded-trace")
            or is_a(node, "arm,primecell") and node.child("out-ports"))


def owner_of(node):
    return node if "compatible" in node else owner_of(node.parent)


def is_output(endpoint):
    return "/in-ports/" not in endpoint.path and "slave-mode" not in endpoint


class Subject:
    """A healthy tree, with its enabled components and the links between them."""

    def __init__(self, blob):
        self.root = fdt.unpack(blob)
        self.by_phandle = {node.cells("phandle")[0]: node for node in self.root.walk()
                           if "phandle" in node}
        self.components = [node for node in self.root.walk()
                           if is_component(node) and node.strings("status") != ["disabled"]]
        self.links = []
        for source in self.components:
            for output in source.walk():
                if "remote-endpoint" in output and is_output(output):
                    far = self.by_phandle[output.cells("remote-endpoint")[0]]
                    self.links.append(Link(source, output, owner_of(far), far))

    def phandle_of(self, node):
        if "phandle" not in node:
            node["phandle"] = max(self.by_phandle) + 1
            self.by_phandle[node.cells("phandle")[0]] = node
        return node.cells("phandle")

    def sibling_of(self, node):
        return next((other for other in self.components if other is not node and "cpu" in other
                     and other.strings("compatible") == node.strings("compatible")), None)

    def next_link(self, link):
        return self.links[(self.links.index(link) + 1) % len(self.links)]


def mutation(places, severity, where=lambda tree, place: True):
    """@severity is the least that the fault deserves."""
    def register(function):
        MUTATIONS[function.__name__] = Mutation(places, severity, where, function)
    return register


def having(name):
    return lambda tree, node: name in node


def is_amba(tree, node):
    return is_a(node, "arm,primecell") and is_a(node, "coresight")


def has_sibling(tree, node):
    return "cpu" in node and tree.sibling_of(node)


@mutation("components", "error", having("cpu"))
def cpu_deleted(tree, node):
    del node["cpu"]


@mutation("components", "error", having("cpu"))
def cpu_is_the_root(tree, node):
    node["cpu"] = tree.phandle_of(tree.root)


@mutation("components", "error", has_sibling)
def cpu_copied(tree, node):
    node["cpu"] = tree.sibling_of(node).cells("cpu")


@mutation("components", "warning", lambda tree, node: is_a(node, "etm4x"))
def tracer_disabled(tree, node):
    node["status"] = "disabled"


@mutation("components", "error", lambda tree, node: any(it.target is node for it in tree.links))
def target_disabled(tree, node):
    node["status"] = "disabled"


@mutation("components", "error", is_amba)
def clocks_deleted(tree, node):
    del node["clocks"]


@mutation("components", "error", is_amba)
def clock_misnamed(tree, node):
    node["clock-names"] = "apb"


@mutation("components", "error", is_amba)
def primecell_deleted(tree, node):
    node["compatible"] = node.strings("compatible")[:-1]


@mutation("components", "warning", is_amba)
def vendor_prefix_deleted(tree, node):
    first, *rest = node.strings("compatible")
    node["compatible"] = [first.partition(",")[2], *rest]


@mutation("components", "error", is_amba)
def reg_deleted(tree, node):
    del node["reg"]


@mutation("components", "error", lambda tree, node: is_amba(tree, node) and "reg-names" not in node)
def window_widened(tree, node):
    node["reg"] = [*node.cells("reg")[:-1], 0x10000]


@mutation("components", "error", lambda tree, node: "reg" in node and has_sibling(tree, node))
def reg_copied(tree, node):
    node["reg"] = tree.sibling_of(node).cells("reg")


@mutation("components", "warning", is_amba)
def unit_address_changed(tree, node):
    node.name += "0"


@mutation("components", "warning", having("power-domains"))
def power_domain_deleted(tree, node):
    del node["power-domains"]


@mutation("components", "error", lambda tree, node: node.child("in-ports") and any(
    link.target is node for link in tree.links))
def in_ports_misspelt(tree, node):
    node.child("in-ports").name = "in-port"


@mutation("components", "error", lambda tree, node: node.child("out-ports"))
def out_ports_misspelt(tree, node):
    node.child("out-ports").name = "out_ports"


@mutation("components", "warning", lambda tree, node: node.child("in-ports")
          and node.child("out-ports"))
def in_ports_called_ports(tree, node):
    node.child("in-ports").name = "ports"


@mutation("components", "error", lambda tree, node: any(it.source is node for it in tree.links)
          and node.child("in-ports"))
def sides_exchanged(tree, node):
    inputs, outputs = node.child("in-ports"), node.child("out-ports")
    inputs.name, outputs.name = outputs.name, inputs.name


@mutation("links", "error")
def output_silent(tree, link):
    del link.output["remote-endpoint"]


@mutation("links", "warning")
def input_silent(tree, link):
    del link.input["remote-endpoint"]


@mutation("links", "error")
def output_dangling(tree, link):
    link.output["remote-endpoint"] = NO_SUCH_PHANDLE


@mutation("links", "warning")
def input_dangling(tree, link):
    link.input["remote-endpoint"] = NO_SUCH_PHANDLE


@mutation("links", "warning")
def output_names_the_port(tree, link):
    link.output["remote-endpoint"] = tree.phandle_of(link.input.parent)


@mutation("links", "error")
def output_names_itself(tree, link):
    link.output["remote-endpoint"] = tree.phandle_of(link.output)


@mutation("links", "error")
def output_names_another_input(tree, link):
    link.output["remote-endpoint"] = tree.phandle_of(tree.next_link(link).input)


@mutation("links", "warning")
def input_names_another_output(tree, link):
    link.input["remote-endpoint"] = tree.phandle_of(tree.next_link(link).output)


@mutation("links", "error")
def input_deleted(tree, link):
    link.input.parent.remove()


@mutation("links", "error", lambda tree, link: is_a(link.source, "etm4x"))
def tracer_unlinked(tree, link):
    del link.output["remote-endpoint"], link.input["remote-endpoint"]


# A TMC with no output is a sink like any other.
@mutation("links", "warning", lambda tree, link: not is_a(link.source, "tmc"))
def link_deleted(tree, link):
    link.input.parent.remove()
    link.output.parent.remove()


def turn_round(component, endpoint, side):
    if "-ports/" in endpoint.path:
        endpoint.parent.move_to(component.child(side) or component.add(side))
    elif side == "in-ports":
        endpoint["slave-mode"] = b""
    else:
        del endpoint["slave-mode"]


@mutation("links", "error")
def input_among_outputs(tree, link):
    turn_round(link.target, link.input, "out-ports")


@mutation("links", "error")
def output_among_inputs(tree, link):
    turn_round(link.source, link.output, "in-ports")


@mutation("links", "error", lambda tree, link: is_a(link.target, "dynamic-funnel"))
def input_out_of_range(tree, link):
    link.input.parent["reg"] = 8


@mutation("links", "error", lambda tree, link: link.input.parent.cells("reg") > [0]
          and not is_a(link.target, "static"))
def port_reg_deleted(tree, link):
    del link.input.parent["reg"]


@mutation("links", "warning", lambda tree, link: is_a(link.source, "tmc")
          and is_a(link.target, "replicator"))
def etf_called_an_etm(tree, link):
    link.source["compatible"] = ["arm,coresight-etm4x", "arm,primecell"]


@mutation("links", "error", lambda tree, link: is_a(link.source, "dynamic-replicator"))
def output_out_of_range(tree, link):
    link.output.parent["reg"] = 2


def tracer_in_another_cluster(tree, link):
    def cluster(tracer):
        return tree.by_phandle[tracer.cells("cpu")[0]].cells("reg")[-1] >> 8

    return next((other.source for other in tree.links
                 if "cpu" in link.source and "cpu" in other.source
                 and other.target is not link.target
                 and cluster(other.source) != cluster(link.source)), None)


@mutation("links", "error", tracer_in_another_cluster)
def cpus_exchanged(tree, link):
    one, other = link.source, tracer_in_another_cluster(tree, link)
    one["cpu"], other["cpu"] = other.cells("cpu"), one.cells("cpu")


def mutants(blob, name):
    """Yields each faulty DTB, and the paths of which its finding must name one."""
    places, _, where, mutate = MUTATIONS[name]
    healthy = Subject(blob)
    for index, place in enumerate(getattr(healthy, places)):
        if where(healthy, place):
            tree = Subject(blob)
            place = getattr(tree, places)[index]
            mutate(tree, place)
            nodes = [place.source, place.target] if isinstance(place, Link) else [place]
            yield fdt.pack(tree.root), {node.path for node in nodes}


def pruned(blob):
    """Drops the nodes that have nothing to do with trace, since Python would be slow on them."""
    def prune(node):
        if not is_component(node) and node.name != "cpus":
            node.children = [child for child in node.children if prune(child)]
        return (node.children or is_component(node)
                or "#clock-cells" in node or "#power-domain-cells" in node)

    root = fdt.unpack(blob)
    prune(root)
    return fdt.pack(root)
