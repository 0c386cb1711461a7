"""A rate that a driver's line can't carry is refused, with fixes that work."""

import re

import pytest

pytest.importorskip("termios", reason="the simulated hardware needs a pseudo-terminal")

from support.hardware import ENDPOINTS, ODRIVE, Board, ODrives
from support.lines import SerialPort, SocketCan, bench_on

from armwright import InputError
from armwright.examples.catalog import example_files
from armwright.runtime import Jog, load_config

PWM = example_files("teleop-pwm")[0]
SLCAN = {"driver.interface": "slcan"}


@pytest.fixture
def files(write):
    write("flat_endpoints.json", ENDPOINTS)
    return {"pwm": PWM, "odrive": write("arm.yaml", ODRIVE)}


def assert_carries(config):
    settings = config.driver.settings
    if config.driver.type == "pwm":
        line = SerialPort(Board(), settings.baud)
    else:
        line = SocketCan(ODrives(), settings.bus.get("bitrate", 1_000_000))
    with bench_on(line, config) as bench:
        bench.tick(Jog())
        statuses = bench.run(0.6, Jog({"base_yaw": 0.5}))
        assert not any(
            status.latched or "feedback: overdue" in status.limits for status in statuses
        )
        assert line.machine.plant.q[0] == pytest.approx(bench.status.setpoint.q[0], abs=0.02)


@pytest.mark.parametrize(
    ("driver", "changes", "words", "fixes"),
    [
        ("pwm", {"safety.rate": "500 Hz"}, "189 % of the serial line", 2),
        ("pwm", {"safety.rate": "50 Hz", "driver.baud": 38400}, "the board's reports", 1),
        ("odrive", {"safety.rate": "500 Hz", "driver.bitrate": 250000}, "214 % of a CAN bus", 2),
        ("odrive", {"driver.bitrate": 125000}, "147 % of a CAN bus", 2),
        ("odrive", SLCAN | {"driver.channel": "/dev/ttyUSB0"}, "at 115200 baud", 1),
        ("odrive", SLCAN | {"driver.channel": "COM3@230400", "safety.rate": "200 Hz"}, "134 %", 2),
    ],
)
@pytest.mark.slow
def test_a_rate_that_the_line_cannot_carry_is_refused_and_each_fix_works(
    files, driver, changes, words, fixes
):
    with pytest.raises(InputError, match=words) as caught:
        load_config(files[driver], changes)
    advice = re.findall(r"`([\w.]+)` to (\d+ Hz|[^ ,]+)", str(caught.value))
    assert len(advice) == fixes
    for key, value in advice:
        config = load_config(files[driver], changes | {key: value})
        if "driver.interface" not in changes:
            assert_carries(config)


@pytest.mark.parametrize(
    "changes",
    [
        {"driver.bitrate": 250000},
        {"safety.rate": "1 kHz"},
        SLCAN | {"driver.channel": "/dev/ttyACM0", "safety.rate": "500 Hz"},
    ],
)
def test_a_rate_that_the_bus_may_carry_is_accepted(files, changes):
    assert load_config(files["odrive"], changes).driver.type == "odrive"
