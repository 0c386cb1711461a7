"""The example in a message about a driver's missing key works for that joint."""

import re

import pytest

pytest.importorskip("termios", reason="the simulated hardware needs a pseudo-terminal")

from support.hardware import ENDPOINTS, ODRIVE

from armwright import InputError
from armwright.examples.catalog import example_files
from armwright.runtime import load_config

PWM = example_files("teleop-pwm")[0].read_text()


@pytest.mark.parametrize(
    ("text", "removed"),
    [
        (PWM, "count: 0.01 mm"),
        (PWM, "full_speed: 70 mm/s"),
        (PWM, "full_speed: 3 rad/s"),
        (PWM, "gripper: {count: 0.01 mm, full_speed: 70 mm/s}"),
        (ODRIVE, "gripper: {node: 16, gear_ratio: 2, lead: 8 mm}"),
    ],
    ids=["count", "sliding speed", "turning speed", "pwm joint", "odrive joint"],
)
def test_the_example_for_a_missing_key_loads(write, text, removed):
    write("flat_endpoints.json", ENDPOINTS)
    without = re.sub(f"{re.escape(removed)},?", "", text)
    with pytest.raises(InputError, match="is missing") as caught:
        load_config(write("arm.yaml", without))
    example = re.search("such as `(.*)`", str(caught.value))[1]
    config = load_config(write("arm.yaml", text.replace(removed, example)))
    assert len(config.driver.settings.zero) == 7
