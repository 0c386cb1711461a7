"""The loop on a computer whose `time.monotonic` is as coarse as on Windows before Python 3.13."""

import numpy as np
import pytest
from support.teleop import BARE, FOUR_JOINTS

from armwright.runtime import Jog, Teleop

COARSE = """\
import time

fine = time.monotonic
time.monotonic = lambda: fine() // 0.015625 * 0.015625
"""


@pytest.mark.real_time
def test_a_jog_keeps_its_speed_on_a_coarse_monotonic_clock(write, monkeypatch):
    monkeypatch.syspath_prepend(write("sitecustomize.py", COARSE).parent)
    write("four.yaml", FOUR_JOINTS)
    with Teleop(write("arm.yaml", BARE.format("four.yaml") + "joystick: none\n")) as teleop:
        statuses = teleop.statuses()
        teleop.client().stream(Jog({"waist": 0.5}), seconds=1.5)
    statuses = list(statuses)
    assert max(status.setpoint.qd[0] for status in statuses) > 0.499
    steps = np.diff([status.time for status in statuses]) / 0.015625
    assert np.mean(abs(steps - steps.round()) < 1e-6) < 0.1
