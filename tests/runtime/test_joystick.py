import contextlib
import ctypes

import numpy as np
import pytest
from support.teleop import bench

from armwright.runtime import load_config
from armwright.runtime.joystick.device import sdl
from armwright.runtime.joystick.input import Joystick

TRIGGER, SHIFT, OPEN, ESTOP, CLEAR, MODE, FRAME = 0, 1, 4, 6, 7, 10, 11


class Desk:
    """A real SDL device, though a virtual one, in front of the simulated arm."""

    def __init__(self, config=None):
        self.sdl, self.arm, self.events = sdl(), bench(neutral=False), []
        self.joystick = Joystick(config or self.arm.config)

    def plug(self, product=0xC215, axes=4, buttons=12):
        shape = self.sdl.SDL_VirtualJoystickDesc()
        shape.version, shape.naxes, shape.nbuttons, shape.nhats = 1, axes, buttons, 1
        shape.vendor_id, shape.product_id, shape.name = 0x046D, product, b"Extreme 3D pro"
        self.index = self.sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(shape))
        self.handle = self.sdl.SDL_JoystickOpen(self.index)
        return self.run(0.05, axes={3: -1} if axes == 4 else {})

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)

    def run(self, seconds, axes=(), down=(), up=(), hat=None):
        for axis, value in dict(axes).items():
            self.sdl.SDL_JoystickSetVirtualAxis(self.handle, axis, round(32767 * value))
        for button in (*down, *up):
            self.sdl.SDL_JoystickSetVirtualButton(self.handle, button, button in down)
        if hat is not None:
            self.sdl.SDL_JoystickSetVirtualHat(self.handle, 0, hat)
        for _ in range(round(100 * seconds)):
            messages, events = self.joystick.poll(self.arm.time)
            self.events += [event.text for event in (*events, *self.arm.tick(*messages).events)]
        return self.arm.status

    def press(self, button):
        self.run(0.02, down=[button])
        return self.run(0.02, up=[button])

    def twist(self, frame="world"):
        return self.arm.config.arm.jacobian(self.arm.driver.q, None, frame) @ self.arm.driver.qd


@pytest.fixture
def desk():
    with contextlib.closing((made := Desk()).joystick):
        made.plug()
        yield made


def test_it_jogs_joints_under_the_trigger_as_fast_as_the_throttle_says(desk):
    assert not desk.run(0.3, {2: -1}).qd.round(6).any()
    assert not desk.run(0.3, down=[TRIGGER]).qd.round(6).any()  # The stick was not centred.
    desk.run(0.02, {2: 0.07})
    assert desk.run(0.5, {2: -1}, down=[OPEN]).qd == pytest.approx(
        [0.8, 0, 0, 0, 0, 0, 0], abs=0.05
    )
    assert desk.arm.driver.q[6] > 0.035
    assert desk.run(0.5, {2: -0.54, 3: 0}).qd[0] == pytest.approx(0.8 * 0.5**2 * 0.5, abs=1e-3)
    status = desk.run(1, up=[TRIGGER])
    assert (status.state, status.holder) == ("holding", None)
    assert not any(
        "no valid command" in text for text in desk.events
    )  # A held stick is no silence.


def test_it_moves_the_tool_in_both_frames(desk):
    desk.press(MODE)
    desk.run(0.02, {3: 0}, down=[TRIGGER])
    assert desk.run(0.4, {1: -1}, hat=desk.sdl.SDL_HAT_UP).mode == "end_effector"
    assert desk.twist() == pytest.approx([0.1, 0, 0.1, 0, 0, 0], abs=2e-3)
    desk.run(0.4, down=[SHIFT], hat=0)
    assert abs(desk.twist()).max() < 1e-3  # Forward must not turn into pitch unasked.
    desk.run(0.02, {1: 0})
    desk.press(FRAME)
    desk.run(0.5, {0: 1})
    assert desk.twist("tool") == pytest.approx([0, 0, 0, 0.4, 0, 0], abs=5e-3)


def test_unplugging_in_motion_neutralises_on_the_next_tick_and_replugging_does_not_resume(desk):
    desk.run(0.02, down=[TRIGGER])
    assert desk.run(0.5, {2: -1}).setpoint.qdd[0] == pytest.approx(0, abs=1e-9)
    desk.unplug()
    status = desk.run(0.01)
    assert status.holder is None and status.setpoint.qdd[0] == pytest.approx(-3)
    assert desk.events[-2:] == ["unplugged", "disconnected, so the arm stops"]
    desk.run(0.5)
    desk.plug()
    assert abs(desk.run(0.3, {2: -1}, down=[TRIGGER]).qd).max() < 1e-4
    desk.run(0.02, {2: 0})
    assert desk.run(0.5, {2: -1}).qd[0] == pytest.approx(0.8, abs=1e-3)


def test_the_estop_button_latches_with_or_without_the_trigger(desk):
    desk.run(0.1, down=[ESTOP])
    assert desk.press(CLEAR).state == "estop" and desk.run(0.1, up=[ESTOP]).state == "estop"
    assert desk.press(CLEAR).state == "holding"


@pytest.mark.parametrize(
    ("device", "words"), [({"product": 0xC216}, "(046d:c216) is not"), ({"buttons": 8}, "lacks")]
)
def test_a_device_that_the_mapping_is_not_for_is_named_and_not_used(device, words):
    with contextlib.closing((desk := Desk()).joystick):
        desk.plug(**device)
        assert desk.run(0.1, down=[TRIGGER]).holder is None and words in desk.events[-1]


def test_a_gamepad_with_keys_laid_over_its_mapping():
    joystick = {"mapping": "gamepad", "joints": {"elbow": {"control": "Axis 2", "curve": 1}}}
    with contextlib.closing((desk := Desk(load_config(None, {"joystick": joystick}))).joystick):
        desk.plug(0x1234, axes=6, buttons=11)
        desk.run(0.02, down=[4])
        speeds = desk.run(0.4, {0: 1, 2: 0.575}).qd
        assert speeds == pytest.approx(np.array([-0.8, 0, 0.4, 0, 0, 0, 0]) * 0.6, abs=1e-3)
