"""Each kind of fault, at every place in a tree where it can occur, gives exactly one finding."""

import functools

import pytest

from mutations import MUTATIONS, mutants, pruned
from tree_files import TREES, compile_source, debian_dtb, findings_by_board

BOARDS = {
    "full-board.dtsi": [],
    "old-board.dtsi": ["--linux", "5.4"],
    "armv9.dtsi": [],
    "arm/juno-r1.dtb": [],
    "freescale/imx8mp-evk.dtb": [],
    "hisilicon/hi3660-hikey960.dtb": [],
    "qcom/apq8096-db820c.dtb": [],
}
# These crash the kernel, so they are reported even if another fault has caused them.
DANGERS = {"cycle", "port-gap"}


@functools.cache
def healthy_blob(board):
    if board.endswith(".dtb"):
        return pruned(debian_dtb(board).read_bytes())
    return compile_source(TREES / "base" / board)


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_one_fault_gives_one_finding(cskit, tmp_path, mutation):
    tried = 0
    for board, options in BOARDS.items():
        cases = [(healthy_blob(board), set()), *mutants(healthy_blob(board), mutation)]
        files = [tmp_path / f"{tried + index}.dtb" for index in range(len(cases))]
        for file, (blob, _) in zip(files, cases):
            file.write_bytes(blob)
        before, *after = findings_by_board(cskit("dtcheck", "--json", *options, *files))
        expected_anyway = DANGERS | {finding["rule"] for finding in before}

        for (_, paths), findings in zip(cases[1:], after):
            new = [finding for finding in findings if finding["rule"] not in expected_anyway]
            assert len(new) == 1, (board, paths, new)
            assert paths & {new[0]["node"], *new[0]["related"]}, (board, paths, new)
            assert new[0]["severity"] in ("error", MUTATIONS[mutation].severity), (board, new)
            tried += 1
    assert tried > 0
