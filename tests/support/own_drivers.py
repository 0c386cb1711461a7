"""Users' own drivers, as the files that a test puts in the app's folder."""

from support.teleop import FOUR_JOINTS

# A test's driver follows this text, and derives from `Still`.
STILL_DRIVER = """\
from armwright.runtime import Feedback


class Still:
    def __init__(self, config):
        self.q = config.limits.range.clip(-1, 1).mean(axis=1)

    def connect(self):
        return 0.2

    def read(self, now):
        return Feedback(now, self.q, 0 * self.q)

    def write(self, now, setpoint):
        pass

    enable = write

    def close(self):
        pass


"""
_FILE = """\
version: 1
arm: four.yaml
limits: {{velocity: 1, acceleration: 4, clearance: unchecked}}
safety: {{unpowered: brake}}
driver: {{type: {file}:{name}}}
"""


def write_arm_with_driver(folder, name, code):
    """Write `arm.yaml`, which drives four joints through the class `name`."""
    file = f"{name.lower()}.py"
    (folder / "four.yaml").write_text(FOUR_JOINTS)
    (folder / file).write_text(STILL_DRIVER + code)
    (folder / "arm.yaml").write_text(_FILE.format(file=file, name=name))
