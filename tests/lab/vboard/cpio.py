"""Writes the "newc" cpio archives that Linux unpacks as its first root."""

import stat


class Archive:
    """A folder must be added before what it holds. Everything belongs to root."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def add_folder(self, name: str, permissions: int = 0o755) -> None:
        self._add(name, stat.S_IFDIR | permissions, b"")

    def add_file(self, name: str, content: bytes, permissions: int = 0o644) -> None:
        self._add(name, stat.S_IFREG | permissions, content)

    def finish(self) -> bytes:
        self._add("TRAILER!!!", 0, b"")
        return bytes(self._bytes)

    def _add(self, name: str, mode: int, content: bytes) -> None:
        encoded_name = name.encode() + b"\0"
        header = {
            "inode": 0, "mode": mode, "user": 0, "group": 0, "links": 1, "time": 0,
            "size": len(content), "major": 0, "minor": 0, "node_major": 0, "node_minor": 0,
            "name_size": len(encoded_name), "checksum": 0,
        }
        fields = b"".join(b"%08x" % value for value in header.values())
        self._append_aligned(b"070701" + fields + encoded_name)
        self._append_aligned(content)

    def _append_aligned(self, data: bytes) -> None:
        self._bytes += data + bytes(-len(data) % 4)
