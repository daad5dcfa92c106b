"""Fixtures for the tests that run on the virtual board."""

import pytest

from manual_capture import DEVICES
from vboard import WORKLOADS, Board, single_step_addresses

# A sink that still has a buffer can be opened; cat then frees it, so the leak shows only once.
SHOW_STATE = f"""cd {DEVICES}
grep . */enable_s* */buffer_size tmc*/mgmt/ctl etm*/mode etm*/syncfreq etm*/*_exlevel_vinst \\
    etm*/addr_cmp_view
for sink in /dev/tmc_*; do cat $sink >/dev/null 2>&1 && echo $sink has a buffer; done"""


def pytest_collection_modifyitems(items):
    """The shared board boots last, so that only one board is up at a time."""
    items.sort(key=lambda item: "healthy" in getattr(item, "fixturenames", ()))


@pytest.fixture(scope="session")
def healthy():
    """One boot for the whole run, so a test must leave it as it found it."""
    with Board("healthy") as board:
        yield board


@pytest.fixture(scope="session")
def state_of():
    """Gives every setting of a board that a capture could leave changed."""
    return lambda board: board.run(SHOW_STATE).stdout.splitlines()


@pytest.fixture(scope="session")
def state_at_boot(healthy, state_of):
    return state_of(healthy)


@pytest.fixture
def board(healthy, state_of, state_at_boot):
    """The shared board, checked afterwards to be as it was."""
    yield healthy
    assert state_of(healthy) == state_at_boot


@pytest.fixture(scope="session")
def small_path():
    """The address of each instruction that the workload "small" executes."""
    return single_step_addresses(WORKLOADS / "small")
