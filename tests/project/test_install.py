"""make install and make deb."""

import os
import re
import shutil

import pytest

from locations import BUILD, REPOSITORY
from marks import only_in_full_run
from programs import make, output_of
from project.installations import check_library, check_program


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged and then moved, as packagers do, and with a umask that must not show."""
    folder = tmp_path_factory.mktemp("install")
    umask = os.umask(0o077)
    try:
        make("install", f"BUILD={BUILD}", f"--old-file={BUILD}/settings", f"PREFIX={folder}/usr",
             f"DESTDIR={folder}/stage")
    finally:
        os.umask(umask)
    return (folder / f"stage/{folder}/usr").rename(folder / "usr")


def test_program(prefix, tmp_path):
    check_program(prefix, tmp_path)


def test_shared_library(prefix, tmp_path):
    assert "libcskit.so.1" in check_library(prefix, prefix / "lib", tmp_path)


def test_static_library(prefix, tmp_path):
    libraries = shutil.copytree(prefix / "lib", tmp_path / "lib",
                                ignore=shutil.ignore_patterns("*.so*"))
    needed = check_library(prefix, libraries, tmp_path, "--static",
                           f"--define-variable=libdir={libraries}")

    assert "libcskit.so.1" not in needed


def test_headers_stand_alone_and_suit_cxx(prefix):
    for header in (prefix / "include/cskit").iterdir():
        for language in ("c", "c++"):
            output_of("gcc", "-fsyntax-only", "-Wall",
                      "-Wpedantic", "-Werror", "-I", prefix / "include", "-x", language, header)


def test_everyone_can_read_it(prefix):
    assert [file for file in prefix.rglob("*") if not file.stat().st_mode & 0o004] == []


def test_man_pages(prefix, cskit):
    commands = re.findall(r"^  (\w+)  ", cskit("--help").stdout, re.MULTILINE)
    pages = {page.name: page for page in prefix.glob("share/man/man?/*")}

    assert {f"cskit-{name}.1" for name in [*commands, "mem-top"]} < set(pages) > {"libcskit.3"}
    assert "cskit_cursor_next(" in pages["cskit_cursor_next.3"].read_text()
    assert output_of("mandoc", "-Tlint", "-Wwarning", *pages.values()) == ""
    for page in pages.values():
        paths = re.findall(r"^\.I (/\S+)", page.read_text().replace("\\-", "-"), re.MULTILINE)
        assert paths and all(map(os.path.exists, paths)), page


def test_man_pages_are_up_to_date(tmp_path):
    make("man", f"BUILD={BUILD}", f"--old-file={BUILD}/settings", f"MAN_SOURCE={tmp_path}")

    assert output_of("diff", "-r", tmp_path, REPOSITORY / "docs/man") == "", "run 'make docs'"


def test_version_is_one_everywhere(prefix, cskit):
    version = cskit("--version").stdout.split()[1]

    assert f"Version: {version}\n" in (prefix / "lib/pkgconfig/cskit.pc").read_text()
    assert (REPOSITORY / "packaging/debian/changelog").read_text().startswith(f"cskit ({version})")


def test_uninstall(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "usr", symlinks=True)
    (copy / "bin/other").touch()
    make("uninstall", f"BUILD={BUILD}", f"--old-file={BUILD}/settings", "PREFIX=/usr",
         f"DESTDIR={tmp_path}")

    assert [file.name for file in copy.rglob("*") if not file.is_dir()] == ["other"]
    assert not list(copy.rglob("cskit"))


@only_in_full_run
def test_from_a_clone(tmp_path):
    output_of("git", "clone", f"file://{REPOSITORY}", tmp_path / "clone")
    make("install", f"PREFIX={tmp_path}/usr", cwd=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")

    check_program(tmp_path / "usr", tmp_path)
    check_library(tmp_path / "usr", tmp_path / "usr/lib", tmp_path)


@only_in_full_run
def test_debian_packages(tmp_path):
    make("deb", f"BUILD={tmp_path}")
    output_of("lintian", "--fail-on", "error", *tmp_path.glob("deb/*.changes"))
    for package in tmp_path.glob("deb/*.deb"):
        output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    libraries, = prefix.glob("lib/*-linux-*")

    check_program(prefix, tmp_path)
    check_library(prefix, libraries, tmp_path, f"--define-variable=libdir={libraries}",
                  f"--define-variable=includedir={prefix}/include")
