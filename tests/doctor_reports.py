"""Reading what "cskit doctor --json" says."""

import json


def board_of(result):
    assert result.stderr == ""
    board, = json.loads(result.stdout)["boards"]
    return board


def gists(board):
    return [f"{finding['rule']} {finding['severity']} {finding['node']}"
            for finding in board["findings"]]


def wording(board):
    return " ".join(f"{finding['message']} {finding['fix']}" for finding in board["findings"])


def reach(board):
    """Gives {cpu: {sink: how}}."""
    return {row["cpu"]: {sink["id"]: sink["reach"] for sink in row["sinks"]}
            for row in board["reach"]}
