"""The PWM board's sketch, compiled against a mock of the Arduino cores."""

import contextlib
import select
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("termios", reason="waits on a pipe")

from support.pwm_board import framed

from armwright.examples.catalog import example_files

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")

SKETCH = example_files("teleop-pwm")[1]
MOCK = Path(__file__).with_name("arduino") / "Arduino.h"
LIBRARIES = ["Servo", "ESP32Servo", "Wire", "WDT", "Watchdog_t4", "Adafruit_SleepyDog"]
LIBRARIES += ["esp_task_wdt", "avr/wdt"]
CORES = {
    "AVR": ["__AVR__"],
    "RP2040": ["ARDUINO_ARCH_RP2040"],
    "ESP32": ["ARDUINO_ARCH_ESP32", "ESP_ARDUINO_VERSION_MAJOR=3"],
    "UNO R4": ["ARDUINO_ARCH_RENESAS"],
    "Teensy 4": ["__IMXRT1062__"],
    "SAMD": ["ARDUINO_ARCH_SAMD"],
}
PULSES = b"P,1600,1500,1500,1500,1500,1500,1400"
START = framed(b"R") + framed(PULSES)
MOVING = [1600, 1500, 1500, 1500, 1500, 1500, 1400]
NEUTRAL = [1500] * 7


class MockBoard:
    """After `run`, `pulses` are those on the pins, and `flags` and `counts` the last report's."""

    def __init__(self, process):
        self.process = process

    def run(self, data, milliseconds=20):
        self.process.stdin.write(data + b"~" * milliseconds + b"?")
        output = b""
        while not output.endswith(b";"):
            assert select.select([self.process.stdout], [], [], 20)[0]
            output += self.process.stdout.read(65536)
        reports, pulses = output[:-1].split(b"?")
        self.pulses = [int(width) for width in pulses.split()]
        self.flags = None
        self.counts = None
        if reports:
            last = reports.splitlines(keepends=True)[-1]
            assert framed(last[1:-6]) == last
            self.flags, *self.counts = map(int, last[1:-6].split(b",")[3:])
        return self.flags, self.pulses


def build(folder, macros):
    (folder / "avr").mkdir()
    for name in LIBRARIES:
        (folder / f"{name}.h").touch()
    flags = ["-Wall", "-Werror", "-Wno-format-overflow", "-Wno-unused-variable", f"-I{folder}"]
    flags += [f"-D{macro}" for macro in macros]
    command = ["g++", *flags, "-include", MOCK, "-x", "c++", SKETCH, "-o", folder / "board"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def flash(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*macros):
            built = build(tmp_path, macros)
            assert built.returncode == 0, built.stderr
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            return MockBoard(stack.enter_context(subprocess.Popen(tmp_path / "board", **pipes)))

        yield start


def test_the_sketch_takes_sound_frames_and_goes_neutral_on_its_own(flash):
    board = flash("__AVR__")
    assert framed(b"123456789").endswith(b"*29B1\n")  # The published check value.
    assert board.run(framed(PULSES)) == (4, NEUTRAL)
    assert board.run(framed(b"R") + b"noise" + framed(PULSES)) == (0, MOVING)
    assert board.counts == MOVING
    bad = framed(PULSES).replace(b"1600", b"1700")
    bad += framed(b"P,1700") + framed(PULSES.replace(b"16", b"26"))
    assert board.run(bad + b"x" * 999 + b"\n", 170) == (0, MOVING)
    assert board.run(bad, 30) == board.run(framed(PULSES)) == (4, NEUTRAL)
    assert board.run(START + b"!" + framed(b"R")) == (1, NEUTRAL)


def test_the_sketch_ramps_down_when_pulses_cease_and_up_when_they_return(flash):
    board = flash("__AVR__")
    board.run(framed(b"L,25,20" + b",480" * 7) + framed(b"R"), 0)  # 1 us in each millisecond.
    assert board.run(framed(PULSES)) == (0, [1540, *NEUTRAL[1:-1], 1460])
    for _ in range(4):
        board.run(framed(PULSES))
    assert (board.flags, board.pulses) == (0, MOVING)
    assert board.run(b"", 5 + 50) == (8, [1550, *NEUTRAL[1:-1], 1450])
    assert board.run(framed(PULSES)) == (8, [1570, *NEUTRAL[1:-1], 1430])
    board.run(framed(PULSES))
    assert board.run(framed(PULSES)) == (0, MOVING)
    assert board.run(b"!", 1)[1] == NEUTRAL  # An E-stop takes no ramp.


@pytest.mark.parametrize("core", CORES)
def test_a_hung_read_ends_the_pulses_within_the_time_out(flash, core):
    board = flash(*CORES[core])
    for _ in range(3):  # Longer than the watchdog, which a sound loop feeds.
        assert board.run(START, 100) == (0, MOVING)
    assert board.run(b"^", 200) == (None, [0] * 7)


@pytest.mark.parametrize("core", ["AVR", "RP2040", "ESP32"])
def test_a_jammed_i2c_bus_times_out_and_is_reported_as_a_fault(flash, core):
    board = flash(*CORES[core], "SENSORS_ON_I2C=1")
    board.run(START)
    assert board.counts == MOVING
    assert board.run(b"^") == board.run(START) == (2, NEUTRAL)


def test_a_board_with_no_known_watchdog_does_not_compile(tmp_path):
    assert "No hardware watchdog is known" in build(tmp_path, ["ARDUINO_ARCH_STM32"]).stderr


def test_a_board_whose_watchdog_does_not_start_takes_no_pulses(flash):
    assert flash(*CORES["UNO R4"], "WATCHDOG_STARTS=false").run(START) == (2, NEUTRAL)


def test_a_board_that_never_says_it_has_room_still_reports(flash):
    assert flash(*CORES["UNO R4"], "ROOM=0").run(START) == (0, MOVING)


def test_a_board_does_not_wait_for_a_host_that_has_stopped_reading(flash):
    board = flash("__AVR__")
    board.run(START)
    assert board.run(b"_", 100) == (None, MOVING)
    assert board.run(b"_" + framed(PULSES)) == (0, MOVING)
