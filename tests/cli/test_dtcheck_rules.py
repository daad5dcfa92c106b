"""The trees in tests/trees, each of which says in its header what it must give.

    // finding: RULE SEVERITY NODE    the only finding
    // says: TEXT                     a part of its message or its fix
    // linux: VERSION                 for --linux
"""

import json
import re

import pytest

from tree_files import TREES, findings_of, gist

FAULTY = sorted(TREES.glob("faulty/*.dts"))
LEGITIMATE = sorted(TREES.glob("legitimate/*.dts"))


def header_of(tree):
    return dict(re.findall(r"^// (finding|says|linux): (.*)", tree.read_text(), re.MULTILINE))


def check(cskit, tree):
    version = header_of(tree).get("linux")
    return cskit("dtcheck", "--json", *(["--linux", version] if version else []), tree)


@pytest.mark.parametrize("tree", FAULTY, ids=lambda tree: tree.stem)
def test_fault_gives_one_finding(cskit, tree):
    header = header_of(tree)
    result = check(cskit, tree)
    assert result.stderr == ""

    findings = findings_of(result)
    assert [" ".join(gist(finding)) for finding in findings] == [header["finding"]]
    assert header["says"] in findings[0]["message"] + findings[0]["fix"]
    assert result.returncode == (findings[0]["severity"] == "error")


@pytest.mark.parametrize("tree", LEGITIMATE, ids=lambda tree: tree.stem)
def test_odd_but_legitimate_tree_gives_none(cskit, tree):
    result = check(cskit, tree)

    assert (result.returncode, result.stderr) == (0, "")
    assert findings_of(result) == []


def test_every_tree_rule_has_a_tree_at_its_worst_severity(cskit):
    rules = json.loads(cskit("explain", "--json").stdout)["rules"]
    covered = {tuple(header_of(tree)["finding"].split()[:2]) for tree in FAULTY}

    assert covered >= {(rule["rule"], rule["severity"]) for rule in rules
                       if rule["scope"] == "tree"} != set()
