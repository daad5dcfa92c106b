"""Board variants: the device trees in boards/, and the settings in their /lab node."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import paths
from .errors import BoardError


@dataclass(frozen=True)
class Variant:
    dtb: Path
    modules: list[str]
    model_arguments: list[str]
    kernel_arguments: list[str]


def variant_names() -> list[str]:
    return sorted(source.stem for source in paths.BOARDS.glob("*.dts"))


def compile_variant(name: str, folder: Path) -> Variant:
    """Compile boards/NAME.dts into the folder."""
    if name not in variant_names():
        raise BoardError(f"no board is named '{name}'; choose from {', '.join(variant_names())}")
    dtb = folder / f"{name}.dtb"
    _run_tool("dtc", "-o", dtb, paths.BOARDS / f"{name}.dts")
    return Variant(
        dtb=dtb,
        modules=_setting(dtb, "modules"),
        model_arguments=_setting(dtb, "model-arguments"),
        kernel_arguments=_setting(dtb, "kernel-arguments"),
    )


def _setting(dtb: Path, name: str) -> list[str]:
    return _run_tool("fdtget", "--type=s", "--default=", dtb, "/lab", name).split()


def _run_tool(*command: str | Path) -> str:
    tool = subprocess.run(command, capture_output=True, text=True)
    if tool.returncode != 0:
        raise BoardError(f"{command[0]} failed: {tool.stderr.strip()}")
    return tool.stdout
