"""The code against what docs/architecture.md says of it."""

import re

import pytest

from locations import BUILD, REPOSITORY
from programs import output_of

SOURCE = REPOSITORY / "src"
FOLDERS = sorted(folder.name for folder in SOURCE.iterdir() if folder.is_dir())


def symbols(file, *options):
    listing = output_of("nm", "--format=just-symbols", *options, file)
    return {name.split("@")[0] for name in listing.split() if not name.endswith(":")}


def declared_functions():
    text = output_of("cpp", "-P", "-I", REPOSITORY / "include", stdin="".join(
        f'#include "{header}"\n' for header in (REPOSITORY / "include/cskit").iterdir()))
    return set(re.findall(r"\b(cskit_\w+)\(", text))


@pytest.mark.parametrize("folder", FOLDERS)
def test_folder_uses_only_what_it_may(folder):
    page = (REPOSITORY / "docs/architecture.md").read_text()
    arrows, = re.findall(rf"^\| `{folder}/` \|.*\|(.*)\|$", page, re.MULTILINE)
    allowed = FOLDERS if "Any" in arrows else [folder, "common", *re.findall(r"`(\w+)`", arrows)]
    strays = [(file.name, used) for file in (SOURCE / folder).rglob("*.[ch]")
              for used in re.findall(r'#include "([^/"]+)', file.read_text())
              if used not in allowed]

    assert strays == []


@pytest.mark.parametrize("library, option", [("libcskit.so", "--dynamic"),
                                             ("libcskit.a", "--extern-only")])
def test_library_exports_just_what_the_headers_declare(library, option):
    exported = symbols(BUILD / library, option, "--defined-only")

    assert {name for name in exported if not name.startswith("CSKIT_")} == declared_functions()


def test_released_functions_stay():
    released = (REPOSITORY / "tests/fixtures/1.0/functions").read_text().split()

    assert set(released) <= declared_functions()


def test_library_neither_prints_nor_exits():
    used = symbols(BUILD / "internals.a", "--undefined-only")

    assert "fprintf" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "putchar", "perror", "exit", "abort"}
