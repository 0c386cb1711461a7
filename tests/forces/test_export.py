import ctypes
import subprocess

import numpy as np
import pytest
from support.c_compilers import STRICT, pointer, shared_library, tool
from support.references import close

import armwright as aw

ARM = """
version: 1
from: two-link
joints:
  - {name: shoulder, drive: {type: servo, stiffness: 20000, damping: 300}}
  - {name: elbow, drive: {type: servo, stiffness: 10000, damping: 60}}
"""
# The tool starts at x = 0.4034 m. The push begins before the first tick's reading.
PRESSING = """
version: 1
arm: two-link
obstacles:
  - name: wall
    type: plane
    xyz: [0.404, 0, 0]
    rpy: [0, -90 deg, 0]
    contact: {stiffness: 5e3 N/m, damping: 20 N s/m, friction: 0.3}
job:
  from: [0.3, 1.2]
  cycles: 2
  steps:
    - {name: press, settle: 0.3003 s, press: [10 N, 0, 0]}
    - {name: slide, to: [0.27, 1.245], duration: 0.3 s, press: [6 N, 0.5 N, 0]}
    - {name: leave, to: [0.32, 1.25], duration: 0.3 s, settle: 0.1 s}
    - {name: back, to: [0.3, 1.2], duration: 0.3 s}
controller: {type: impedance, stiffness: {linear: 1000 N/m}}
loop: {rate: 1 kHz, delay: 1 ms, velocity_filter: 0.5, force_filter: 200 rad/s}
plant:
  forces: [{force: [0, 2 N, 0], torque: [0, 0, 0.1 N m], to: 0.2 s}]
"""
FREE = """
version: 1
arm: arm.yaml
move: {from: [0.3, 1.2], to: [0.3, 1.3], duration: 0.3 s}
"""
IMPEDANCE = "{type: impedance, stiffness: {linear: 1000 N/m}}"
ADMITTANCE = "{type: admittance, mass: 5 kg, damping: 500 N s/m, stiffness: 1000 N/m}"
OWN_LAWS = """
import numpy as np
from armwright.controllers import lookup

class ForceFeedback:
    def __init__(self, context):
        self.arm = context.arm

    def initial_state(self, measured):
        return measured.wrench

    def step(self, first, measured, reference):
        wanted = np.concatenate([reference.press, np.zeros(3)])
        wrench = wanted + 0.2 * (wanted + measured.wrench) + 0.1 * first
        torque = [200, 60] * (reference.q - measured.q) - [15, 3] * measured.qd
        torque = torque + wrench @ self.arm.jacobian(measured.q)
        return torque + self.arm.gravity_torque(measured.q), first

class Scheduled(ForceFeedback):
    GAINS = np.array([[200.0, 60.0], [150.0, 40.0]])

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        gains = lookup(self.GAINS, np.floor(-measured.wrench[0] / 0.5))
        torque = gains * (reference.q - measured.q) - [15, 3] * measured.qd
        return torque + self.arm.gravity_torque(measured.q), state
"""
FIRMWARE = r"""
#include <stdio.h>
#include "law.h"

int main(void) {
    const law_measured measured = {.wrench = {0}};
    law_state state;
    law_init(&state, measured.q, measured.wrench);
    for (int i = 0; i < LAW_STEPS; i++) {
        const law_step_info *step = &law_steps[i];
        law_reference reference;
        law_move(LAW_CYCLE_TIME + step->start, &reference);
        printf("%s %g %g %g", step->name, step->press[0], step->press[1], step->press[2]);
        printf(" | %g %g %g\n", reference.press[0], reference.press[1], reference.press[2]);
    }
    return 0;
}
"""


@pytest.fixture
def study(write):
    def study(controller):
        write("arm.yaml", ARM)
        write("laws.py", OWN_LAWS)
        text = PRESSING.replace(IMPEDANCE, controller)
        if controller == ADMITTANCE:
            text = text.replace("two-link", "arm.yaml")
        return write("study.yaml", text)

    return study


def true_wrench(run):
    wrench = np.hstack([run.contact_force, np.zeros((len(run.t), 3))])
    wrench[:200] += [0, 2, 0, 0, 0, 0.1]
    return wrench


def replay(law, run, wrenches, wrench_at_rest):
    """Return the commands. A law that takes no wrench has none in its struct, and ignores it."""
    state = np.full(200, np.nan)
    reference = np.full(9, np.nan)
    commands = np.empty((len(run.t) - 1, 4))
    law.law_init(pointer(state), pointer(run.measured[0].copy()), pointer(wrench_at_rest))
    for t, q, wrench, command in zip(run.t, run.measured, wrenches, commands, strict=False):
        measured = np.hstack([t, q, np.full(5, np.nan), wrench])
        law.law_move(ctypes.c_double(t), pointer(reference))
        assert law.law_step(*map(pointer, (state, measured, reference, command))) == 0
    return commands[:, :2]


@pytest.mark.parametrize(
    ("controller", "reads_the_wrench"),
    [
        (IMPEDANCE, False),
        (ADMITTANCE, True),
        ("{type: laws.py:ForceFeedback}", True),
    ],
    ids=["impedance", "admittance", "own"],
)
def test_fed_a_pressing_runs_signals_it_gives_that_runs_commands(
    study, tmp_path, controller, reads_the_wrench
):
    path = study(controller)
    header, source = aw.export_c(path, tmp_path / "c", name="law")
    run = aw.verify(path).cases[0].run
    assert not run.has_stopped
    assert run.contact_force[:, 0].min() < -5
    assert not run.contact_force[950].any()
    assert ("wrench" in header.read_text()) == reads_the_wrench
    commands = replay(shared_library(source), run, true_wrench(run), np.zeros(6))
    close(commands, run.trace.command[:-1], 1e-9)


def test_with_no_filter_it_takes_the_noisy_reading_and_adds_no_noise(study, tmp_path):
    path = study(ADMITTANCE)
    changes = {"loop.force_filter": None, "loop.force_noise": "0.2 N"}
    _, source = aw.export_c(path, tmp_path / "c", changes, name="law")
    run = aw.verify(path, changes).cases[0].run
    assert (run.wrench - true_wrench(run))[:, :3].std() > 0.15
    commands = replay(shared_library(source), run, run.wrench, np.full(6, np.nan))
    close(commands, run.trace.command[:-1], 1e-9)


def test_the_filter_starts_from_the_force_at_rest(study, tmp_path):
    path = study(ADMITTANCE)
    changes = {"obstacles.wall.xyz": [0.402, 0, 0]}
    _, source = aw.export_c(path, tmp_path / "c", changes, name="law")
    run = aw.verify(path, changes).cases[0].run
    assert run.contact_force[0, 0] < -5
    at_rest = np.r_[run.contact_force[0], 0, 0, 0]
    commands = replay(shared_library(source), run, true_wrench(run), at_rest)
    close(commands, run.trace.command[:-1], 1e-9)


def test_firmware_finds_each_press_in_the_table_and_in_the_reference(study, write, tmp_path):
    _, source = aw.export_c(study(ADMITTANCE), tmp_path, name="law")
    sources = [write("main.c", FIRMWARE), source]
    subprocess.run([tool("gcc"), *STRICT, *sources, "-o", tmp_path / "main", "-lm"], check=True)
    assert subprocess.check_output(tmp_path / "main", text=True).splitlines() == [
        "press 10 0 0 | 10 0 0",
        "slide 6 0.5 0 | 6 0.5 0",
        "leave 0 0 0 | 0 0 0",
        "back 0 0 0 | 0 0 0",
    ]


def test_a_law_that_only_schedules_its_gains_by_the_force_takes_it(write, tmp_path):
    write("laws.py", OWN_LAWS)
    path = write("free.yaml", FREE + "controller: {type: laws.py:Scheduled}")
    header, _ = aw.export_c(path, tmp_path / "c", {"arm": "two-link"})
    assert "double wrench[6];" in header.read_text()


def test_a_law_that_reads_the_sensor_takes_it_though_nothing_pushes(write, tmp_path, caplog):
    write("arm.yaml", ARM)
    path = write("free.yaml", FREE + f"controller: {ADMITTANCE}")
    header, source = aw.export_c(path, tmp_path / "c", name="law")
    assert "nothing pushes on the arm" in caplog.text
    assert "press" not in header.read_text()

    law = shared_library(source)
    q = np.array([0.3, 1.2])
    state = np.empty(200)
    command = np.empty(2)
    reference = np.r_[q, np.zeros(4)]
    measured = np.r_[0.0, q, np.zeros(5), 10.0, np.zeros(5)]
    law.law_init(pointer(state), pointer(q), pointer(np.zeros(6)))
    for _ in range(10_000):
        law.law_step(*map(pointer, (state, measured, reference, command)))
    arm = aw.load_arm("two-link")
    close((arm.pose(command) - arm.pose(q))[:3, 3], [10.0 / 1000, 0, 0], 1e-6)
    measured[8] = np.nan
    assert law.law_step(*map(pointer, (state, measured, reference, command))) == 1
