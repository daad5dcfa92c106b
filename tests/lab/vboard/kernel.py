"""Debian's kernel package: its image and its modules."""

import functools
import lzma
import re
from collections.abc import Iterable
from pathlib import Path

from . import paths
from .errors import BoardError


def image() -> Path:
    return next(paths.KERNEL.glob("boot/vmlinuz-*"))


def modules_in_load_order(wanted: Iterable[str]) -> dict[str, bytes]:
    """Return the wanted modules and all that they depend on, uncompressed, by name."""
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in ordered:
            return
        module = _read_module(name)
        for dependency in _dependencies(module):
            add(dependency)
        ordered[name] = module

    for name in wanted:
        add(name)
    return ordered


@functools.cache
def _module_files() -> dict[str, Path]:
    files = paths.KERNEL.glob("**/modules/*/kernel/**/*.ko*")
    return {file.name.partition(".")[0]: file for file in files}


@functools.cache
def _read_module(name: str) -> bytes:
    file = _module_files().get(name)
    if file is None:
        raise BoardError(f"{paths.KERNEL} has no module named '{name}'")
    return lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()


def _dependencies(module: bytes) -> list[str]:
    # The package has no modules.dep, which is made when it is installed.
    field = re.search(rb"\0depends=([^\0]+)", module)
    return field[1].decode().split(",") if field else []
