"""How the workers share the tests under `--dist=loadgroup`, which `.ci/run` asks for.

Two groups of tests spend much of their time waiting: those that run in real time, and the app's
others. Each group goes to one worker. The rest are handed out a file at a time, and run at the
lowest priority, so they use what those two leave idle.

A worker can't raise its priority again, so it must get such a group before any other test. It does,
since groups are handed out in the order of their first tests, and both begin in tests/app.
"""

import os
from pathlib import Path

import pytest

APP_TESTS = Path(__file__).parents[1] / "app"
LOWEST_PRIORITY = 19


def waiting_group(item):
    """The name of the test's group, or None for a test that only computes."""
    is_of_app = item.path.is_relative_to(APP_TESTS)
    is_of_drive_page = is_of_app and item.path.name.startswith("test_drive_")
    if is_of_drive_page or item.get_closest_marker("real_time"):
        return "real-time"
    return "app" if is_of_app else None


def assign_group(item):
    """A file's tests stay together, since they share fixtures and compiled kernels."""
    file = item.nodeid.partition("::")[0]
    item.add_marker(pytest.mark.xdist_group(waiting_group(item) or file))


def set_priority(item):
    if waiting_group(item) is None and hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, 0, LOWEST_PRIORITY)
