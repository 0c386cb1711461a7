"""A loop that fails must not look like one that was asked to end."""

import pytest
from support.teleop import BARE, FOUR_JOINTS

from armwright.runtime import Teleop, TeleopError

FAILING_DRIVER = """\
from armwright import InputError
from armwright.runtime import Feedback


class Failing:
    def __init__(self, config):
        self.q = config.arm.poses["home"]
        self.writes = 0

    def connect(self):
        return 0.2

    def read(self, now):
        return Feedback(now, self.q, 0 * self.q)

    def write(self, now, setpoint):
        self.writes += 1
        if self.writes == 20:
            raise InputError("the adapter is gone", "Plug it in.")

    enable = write

    def close(self):
        pass
"""


@pytest.mark.slow
@pytest.mark.real_time
def test_closing_reports_a_drivers_error_that_has_ended_the_loop(write):
    write("four.yaml", FOUR_JOINTS)
    write("failing.py", FAILING_DRIVER)
    path = write("arm.yaml", BARE.format("four.yaml") + "driver: {type: failing.py:Failing}\n")
    teleop = Teleop(path)
    list(teleop.statuses())
    with pytest.raises(TeleopError, match="the adapter is gone"):
        teleop.close()
