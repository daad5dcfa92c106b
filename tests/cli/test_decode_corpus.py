"""Recordings from silicon and from Arm's models, against what OpenCSD 1.8 makes of them."""

import csv
import hashlib
import json

import pytest

from locations import CORPUS


def expectations():
    table = CORPUS / "snapshots/expected.tsv"
    if not table.exists():
        return [pytest.param(None, id="corpus")]
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    return [pytest.param(row, id=row["snapshot"]) for row in rows]


def digest(listing):
    ranges = [line.partition(" ")[2] for line in listing.splitlines() if not line.startswith("#")]
    order = {line: [int(field, 0) for field in line.split()] for line in set(ranges)}
    text = "".join(f"{line}\n" for line in sorted(ranges, key=order.get))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("expected", expectations())
def test_snapshot(cskit, corpus, expected):
    snapshot = corpus / "snapshots" / expected["snapshot"]
    summary = cskit("decode", "--json", snapshot)
    listing = cskit("decode", "--view", "ranges", snapshot)

    report = json.loads(summary.stdout)
    has_content = report["ranges"] or any(source["messages"] for source in report["sources"])
    assert summary.returncode == listing.returncode == (0 if has_content else 1)
    assert report["ranges"] == sum(line[0] != "#" for line in listing.stdout.splitlines())
    # Debian 12's OpenCSD is known to get the others wrong.
    if expected["opencsd_1.3.3"] == "same":
        assert report["ranges"] == int(expected["ranges"])
        assert report["instructions"] == int(expected["instructions"])
        assert digest(listing.stdout) == expected["digest"]


def test_juno_kernel_trace(cskit, corpus):
    lines = cskit("decode", corpus / "snapshots/csal/Juno").stdout.splitlines()

    [total] = [line.split() for line in lines if line.startswith("total")]
    assert total[-2:] == ["64,978", "10,352"]
