"""The lcov export of optimised programs, against gcov."""

import functools
from collections import Counter

import pytest

import gcov_truth
from gcov_truth import LEVELS, SOURCES
from marks import only_in_full_run
from programs import output_of, release_of
from synthetic import stepped

QUICK = [("choices", "gcc", "-O0"), ("choices", "gcc", "-O2"), ("loops", "gcc", "-O3"),
         ("choices", "t32", "-O2")]
BUILDS = [pytest.param(*build, marks=() if build in QUICK else only_in_full_run)
          for build in [(name, compiler, level) for name in SOURCES
                        for compiler in gcov_truth.compilers_of(SOURCES[name])
                        for level in LEVELS]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("coverage")


truth_of = functools.cache(gcov_truth.by_gcov)
trace_of = functools.cache(gcov_truth.trace_of)


@pytest.fixture
def export(cskit, folder):
    def run(name, compiler="gcc", level="-O2"):
        if not gcov_truth.can_build(SOURCES[name], compiler):
            pytest.skip("its compiler is not installed")
        result = cskit("export", "--to", "lcov", *trace_of(SOURCES[name], folder, compiler, level))
        assert result.returncode == 0
        assert all("a bare buffer does not have" in line for line in result.stderr.splitlines())
        return result.stdout

    return run


def line_with(name, text):
    return next(number for number, line in enumerate(SOURCES[name].read_text().splitlines(), 1)
                if text in line)


@pytest.mark.parametrize("name, compiler, level", BUILDS)
def test_no_line_is_wrong_about_having_run(export, folder, name, compiler, level):
    ours = gcov_truth.read_record(export(name, compiler, level), SOURCES[name])
    outcomes = gcov_truth.outcomes(ours, truth_of(SOURCES[name], folder))
    exact = Counter(outcomes.values())["exact"] / len(outcomes)

    assert {line: outcome for line, outcome in outcomes.items() if "falsely" in outcome} == {}
    assert exact >= (0.8 if level == "-O0" else 0.5 if compiler == "gcc" else 0.3)
    assert all(ours.lines[line] or not calls for line, calls in ours.functions.values())
    assert all(ours.lines[line] or runs is None for line, runs in ours.branches)


def test_a_hoisted_instruction_counts_as_often_as_it_was_needed(export):
    lines = gcov_truth.read_record(export("choices"), SOURCES["choices"]).lines

    assert lines[line_with("choices", "hoisted, and never runs")] == 0
    assert lines[line_with("choices", "hoisted, and runs 62 times")] == 62


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_functions_have_the_lines_and_calls_that_gcov_gives(export, folder, level):
    ours = gcov_truth.read_record(export("choices", level=level), SOURCES["choices"]).functions
    truth = truth_of(SOURCES["choices"], folder).functions
    inlined = ["clamp", "only_computes"] if level != "-O0" else []

    assert ours == {name: truth[name] for name in truth if name not in inlined}


def test_inlined_copies_add_up(cskit, tmp_path):
    """The stores are volatile, so that no compiler can merge the copies."""
    source = tmp_path / "copies.c"
    source.write_text("volatile int sink, rounds = 5;\nstatic inline void put(int v)\n{\n"
                      "sink = v;\n}\nint main(void)\n{\nput(1);\n"
                      "for (int i = 0; i < rounds; i++)\nput(i);\nput(2);\nreturn 0;\n}\n")
    tracefile = cskit("export", "--to", "lcov",
                      *gcov_truth.trace_of(source, tmp_path, "gcc", "-O3")).stdout

    assert gcov_truth.read_record(tracefile, source).lines[4] == 1 + 5 + 1


def test_inlined_functions_of_a_larger_program(export):
    """GCC 14 merges two copies of the condition."""
    record = gcov_truth.read_record(export("loops", level="-O3"), SOURCES["loops"])

    assert (record.lines[line_with("loops", "if (v & 1)")]
            == {12: 14, 14: 9}[release_of("aarch64-linux-gnu-gcc")])
    assert record.functions["limited"][1] > 0


def test_a_function_that_two_units_share_counts_once(cskit, tmp_path):
    """As with a C++ inline function: the linker keeps one copy, and both units have rows for it."""
    shared = ('.file 1 "/shared.h"\n.section .text.shared,"axG",@progbits,shared,comdat\n'
              ".weak shared\n.type shared,@function\nshared:\n.loc 1 5\nnop\n.loc 1 6\nret\n"
              ".size shared,.-shared\n")
    (tmp_path / "one.s").write_text(shared)
    (tmp_path / "two.s").write_text(
        shared + ".text\n.global _start\n_start:\nbl shared\nmov x0, 0\nmov x8, 93\nsvc 0\n")
    output_of("aarch64-linux-gnu-gcc", "-g", "-static", "-nostdlib", "-o", "app", "one.s", "two.s",
              cwd=tmp_path)
    tracefile = cskit("export", "--to", "lcov", *stepped.record(tmp_path / "app")).stdout

    assert gcov_truth.read_record(tracefile, "/shared.h").lines == {5: 1, 6: 1}


def test_genhtml_takes_it(export, tmp_path):
    (tmp_path / "run.info").write_text(export("choices"))
    lines = gcov_truth.read_record(export("choices"), SOURCES["choices"]).lines
    page = output_of("genhtml", "--branch-coverage", "-o", tmp_path, tmp_path / "run.info")

    assert f"({sum(map(bool, lines.values()))} of {len(lines)} lines)" in page
