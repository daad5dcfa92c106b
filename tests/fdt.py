"""Reads and writes flattened device trees, with no code in common with cskit or libfdt."""

import struct
from collections.abc import Iterator

_MAGIC = 0xD00DFEED
_BEGIN_NODE, _END_NODE, _PROPERTY, _END = 1, 2, 3, 9
_HEADER = struct.Struct(">10I")
_NO_RESERVATIONS = bytes(16)

Value = bytes | int | str | list[int] | list[str]


def _encode(value: Value) -> bytes:
    if isinstance(value, list):
        return b"".join(_encode(item) for item in value)
    if isinstance(value, int):
        return value.to_bytes(4, "big")
    return value.encode() + b"\0" if isinstance(value, str) else value


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


class Node:
    def __init__(self, name: str = "", parent: "Node | None" = None) -> None:
        self.name = name
        self.parent = parent
        self.properties: dict[str, bytes] = {}
        self.children: list[Node] = []

    def __contains__(self, name: str) -> bool:
        return name in self.properties

    def __setitem__(self, name: str, value: Value) -> None:
        self.properties[name] = _encode(value)

    def __delitem__(self, name: str) -> None:
        del self.properties[name]

    def cells(self, name: str) -> list[int]:
        return [cell for cell, in struct.iter_unpack(">I", self.properties.get(name, b""))]

    def strings(self, name: str) -> list[str]:
        return self.properties.get(name, b"").decode().split("\0")[:-1]

    @property
    def path(self) -> str:
        return f"{self.parent.path.rstrip('/')}/{self.name}" if self.parent else "/"

    def child(self, name: str) -> "Node | None":
        return next((child for child in self.children if child.name == name), None)

    def add(self, name: str, properties: dict[str, Value] | None = None) -> "Node":
        child = Node(name, self)
        child.properties = {key: _encode(value) for key, value in (properties or {}).items()}
        self.children.append(child)
        return child

    def remove(self) -> None:
        assert self.parent
        self.parent.children.remove(self)

    def move_to(self, parent: "Node") -> None:
        self.remove()
        self.parent = parent
        parent.children.append(self)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def pack(root: Node) -> bytes:
    structure, strings = bytearray(), bytearray()
    offsets: dict[str, int] = {}

    def put(node: Node) -> None:
        structure.extend(_encode(_BEGIN_NODE) + _padded(_encode(node.name)))
        for name, value in node.properties.items():
            if name not in offsets:
                offsets[name] = len(strings)
                strings.extend(_encode(name))
            structure.extend(struct.pack(">3I", _PROPERTY, len(value), offsets[name]))
            structure.extend(_padded(value))
        for child in node.children:
            put(child)
        structure.extend(_encode(_END_NODE))

    put(root)
    structure.extend(_encode(_END))
    start = _HEADER.size + len(_NO_RESERVATIONS)
    end = start + len(structure)
    header = _HEADER.pack(_MAGIC, end + len(strings), start, end, _HEADER.size, 17, 16, 0,
                          len(strings), len(structure))
    return header + _NO_RESERVATIONS + structure + strings


def unpack(blob: bytes) -> Node:
    _, _, at, strings = _HEADER.unpack_from(blob)[:4]
    open_nodes: list[Node] = []

    def text_at(offset: int) -> str:
        return blob[offset:blob.index(b"\0", offset)].decode()

    while True:
        at += -at % 4 + 4
        tag = int.from_bytes(blob[at - 4:at], "big")
        if tag == _BEGIN_NODE:
            open_nodes.append(open_nodes[-1].add(text_at(at)) if open_nodes else Node())
            at = blob.index(b"\0", at) + 1
        elif tag == _PROPERTY:
            size, name = struct.unpack_from(">2I", blob, at)
            at += 8 + size
            open_nodes[-1].properties[text_at(strings + name)] = blob[at - size:at]
        elif tag == _END_NODE:
            node = open_nodes.pop()
            if not open_nodes:
                return node
