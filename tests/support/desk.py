"""A virtual joystick in front of the simulated rover arm, on the simulated clock."""

import contextlib

from armwright.runtime import load_config
from armwright.runtime.joystick.input import Joystick
from support.teleop import bench
from support.virtual_joystick import VirtualPad, line_of, sdl_started


class Desk:
    """`events` holds the text of every event so far, and `note` the joystick's last one."""

    def __init__(self, section):
        self.arm = bench(neutral=False)
        self.config = load_config(None, {"joystick": section}) if section else self.arm.config
        self.joystick = Joystick(self.config)
        self.events = []
        self.note = ""
        self.pad = None

    def plug_pad(self, guid, held=(), **options):
        """Plug in a pad from SDL's table, on which these controls are already held."""
        self.pad = VirtualPad(line_of(guid), **options)
        return self.run(0.05, **dict(held))

    def run(self, seconds, *commands, **controls):
        """Set the pad's controls, and let time pass while another input streams the commands."""
        if controls:
            self.pad.set(**controls)
        for _ in range(round(100 * seconds)):
            messages, events = self.joystick.poll(self.arm.time)
            status = self.arm.tick(*commands, *messages)
            self.events += [event.text for event in (*events, *status.events)]
            self.note = events[-1].text if events else self.note
        return self.arm.status

    def tap(self, button):
        self.run(0.02, **{button: 1})
        return self.run(0.02, **{button: 0})

    def travel(self, seconds, *commands, **controls):
        """Return how far the simulated arm's furthest joint goes."""
        start = self.arm.driver.q
        self.run(seconds, *commands, **controls)
        return abs(self.arm.driver.q - start).max()

    def moving(self, **controls):
        """Hold these controls, let go of them, and return the way that each joint went."""
        self.run(0.15, **controls)
        speeds = zip(self.config.arm.joint_names, self.arm.driver.qd, strict=True)
        moved = {joint: 1 if speed > 0 else -1 for joint, speed in speeds if abs(speed) > 0.005}
        self.run(0.3, **dict.fromkeys(controls, 0))
        return moved


@contextlib.contextmanager
def desk_with(section=None):
    """Give a desk whose file has this `joystick` section, with nothing plugged in."""
    with sdl_started():
        desk = Desk(section)
        with contextlib.closing(desk.joystick):
            yield desk
