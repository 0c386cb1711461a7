"""A small study with an arm and a law of its own, whose run a test can hold up."""

from armwright.description import reader

ARM = (reader._BUNDLED / "two-link.yaml").read_text()
STUDY = """\
version: 1
arm: arm.yaml
move: {from: [0, 0.5], to: [0.1, 0.6], duration: 0.3 s, settle: 0.1 s}
controller: {type: law.py:Spring}
requirements: {tracking_error: 0.5 rad, torque_reserve: 10 %}
"""
LAW = """\
import os
import time
from pathlib import Path

HERE = Path(__file__).parent
(HERE / f"run-{os.getpid()}").write_text("")
while (HERE / "hold").exists():
    time.sleep(0.02)


class Spring:
    def __init__(self, context):
        self.arm = context.arm

    def initial_state(self, measured):
        return 0 * measured.q

    def step(self, state, measured, reference):
        torque = 60 * (reference.q - measured.q) + 3 * (reference.qd - measured.qd)
        return self.arm.gravity_torque(measured.q) + torque, state
"""


def write_study(folder):
    """Write study.yaml. Its run waits for as long as the folder has a file named `hold`."""
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(STUDY)
    (folder / "arm.yaml").write_text(ARM)
    (folder / "law.py").write_text(LAW)


def count_runs(folder):
    """How many runs have got as far as loading the law."""
    return len(list(folder.glob("run-*")))
