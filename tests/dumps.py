"""A board's files, to be edited and then written in any of the forms that cskit reads."""

import io
import posixpath
import tarfile
from pathlib import Path
from typing import NamedTuple

from fdt import Node
from locations import REPOSITORY

# Made by cskit on the healthy virtual board.
SAMPLE_DUMP = REPOSITORY / "examples/board.tar.gz"
SAMPLE_BOARD_FILE = REPOSITORY / "examples/board.yaml"

TREE = "sys/firmware/devicetree/base"
DEVICES = "sys/bus/coresight/devices"
PLATFORM = "sys/devices/platform"
CPUS = "sys/devices/system/cpu"
PMU = "sys/devices/cs_etm"
DEFERRED = "sys/kernel/debug/devices_deferred"


class Link(NamedTuple):
    target: str


class Dump:
    """Maps each path to a file's contents, a Link, or None for a folder."""

    def __init__(self) -> None:
        self.entries: dict[str, bytes | Link | None] = {}

    @classmethod
    def read(cls, archive: Path = SAMPLE_DUMP) -> "Dump":
        dump = cls()
        with tarfile.open(archive) as tar:
            for member in tar:
                file = tar.extractfile(member) if member.isfile() else None
                link = Link(member.linkname) if member.issym() else None
                dump.entries[member.name] = file.read() if file else link
        return dump

    def __setitem__(self, path: str, contents: str | bytes | Link | None) -> None:
        """Text gets the newline that sysfs adds."""
        self.entries[path] = f"{contents}\n".encode() if isinstance(contents, str) else contents

    def link(self, path: str, target: str) -> None:
        """Make a relative link, as sysfs does."""
        self[path] = Link(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{path}")))
        self.entries.setdefault(target, None)

    def target(self, path: str) -> str | None:
        entry = self.entries[path]
        if not isinstance(entry, Link):
            return None
        return posixpath.normpath(posixpath.join("/", path, "..", entry.target))[1:]

    def remove(self, *paths: str) -> None:
        """Remove each path, all below it, and the links that lead there."""
        for path in paths:
            gone = [name for name in self.entries
                    if any(f"{end}/".startswith(f"{path}/") for end in (name, self.target(name)))]
            assert gone, f"there is no {path}"
            for name in gone:
                del self.entries[name]

    def add_tree(self, root: Node) -> None:
        for node in root.walk():
            folder = TREE + node.path.rstrip("/")
            self[folder] = None
            for name, value in node.properties.items():
                self[f"{folder}/{name}"] = value

    def folder_of(self, name: str) -> str:
        """The real folder of the CoreSight device NAME."""
        folder = self.target(f"{DEVICES}/{name}")
        assert folder
        return folder

    def unprobe(self, *names: str) -> None:
        """Leave each CoreSight device on its AMBA or platform bus, with no driver."""
        for folder in map(self.folder_of, names):
            self.remove(folder, f"{posixpath.dirname(folder)}/driver")

    def log(self, line: str) -> None:
        before = self.entries["dmesg.txt"]
        assert isinstance(before, bytes)
        self["dmesg.txt"] = before + f"[    9.000000] {line}\n".encode()

    def pack(self, compression: str = "gz", prefix: str = "") -> bytes:
        out = io.BytesIO()
        with tarfile.open(fileobj=out, mode=f"w:{compression}", format=tarfile.GNU_FORMAT) as tar:
            for path, entry in self.entries.items():
                member = tarfile.TarInfo(prefix + path)
                if isinstance(entry, bytes):
                    member.size = len(entry)
                    tar.addfile(member, io.BytesIO(entry))
                else:
                    member.type = tarfile.SYMTYPE if entry else tarfile.DIRTYPE
                    member.linkname = entry.target if entry else ""
                    tar.addfile(member)
        return out.getvalue()

    def save(self, file: Path) -> Path:
        file.write_bytes(self.pack())
        return file

    def unpack(self, folder: Path) -> Path:
        for path, entry in self.entries.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(entry, Link):
                (folder / path).symlink_to(entry.target)
            elif entry is None:
                (folder / path).mkdir(exist_ok=True)
            else:
                (folder / path).write_bytes(entry)
        return folder
