"""Users' laws that command position or velocity: simulated, refused and exported."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest
from support.drives import CASCADE, GEARED, Steady, SteadyPosition, follow, pendulum, stay

import armwright as aw

SERVO = "drive: {type: servo, stiffness: 2000, damping: 60}"
MOVE = aw.Move([0.0], [1.0], duration=0.5, settle=0.3)


class SagCorrection(aw.Setpoint):
    """Aims above the reference by as much as the model says that the servo sags."""

    def __init__(self, context, stiffness):
        super().__init__(context)
        self.arm = context.arm
        self.stiffness = stiffness

    def step(self, state, measured, reference):
        target, state = super().step(state, measured, reference)
        return target + self.arm.gravity_torque(reference.q) / self.stiffness, state


class BranchingCorrection(SagCorrection):
    def step(self, state, measured, reference):
        if measured.t < 0:
            return measured.q, state
        return super().step(state, measured, reference)


@pytest.fixture
def servo_arm(write):
    return pendulum(write, f"{GEARED}, {SERVO}")


def test_it_identifies_its_payload_whether_compiled_or_called_from_python(servo_arm):
    def run_of(law):
        controller = aw.Controller(law, {"stiffness": 2000}, payload="identify")
        return aw.simulate(servo_arm, MOVE, controller, plant=aw.Plant(payload=1.0))

    compiled = run_of(SagCorrection)
    called = run_of(BranchingCorrection)
    assert compiled.compiled and not called.compiled
    assert compiled.trace.payload_estimate[-1] == pytest.approx(1.0, rel=0.01)
    assert compiled.q[-1, 0] == pytest.approx(1.0, abs=2e-5)  # Uncorrected, it sags by 4e-3.
    np.testing.assert_allclose(called.command, compiled.command, atol=1e-12)


@pytest.mark.parametrize(
    "output", ["run.csv", "position.csv", "verbose", "Torque", None, [], print, property(len)]
)
def test_an_output_with_another_purpose_leaves_a_torque_law(write, output):
    law = type("Law", (Steady,), {"output": output})
    controller = aw.Controller(law, {"value": 0.5})
    arm = pendulum(write, "damping: 0", gravity=0)
    run = aw.Simulator(arm, stay(seconds=0.02), controller, compile_law=False).run()
    assert run.qd[-1, 0] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("output", "meant"),
    [
        ("postion", "position"),
        ("Velocity", "velocity"),
        ("speed", "velocity"),
        (("position",),) * 2,
    ],
)
def test_a_misspelt_output_is_refused(servo_arm, output, meant):
    law = type("Law", (Steady,), {"output": output})
    with pytest.raises(aw.InputError, match=f'Write `output = "{"".join(meant)}"`'):
        aw.simulate(servo_arm, MOVE, aw.Controller(law, {"value": 0.0}))


@pytest.mark.parametrize("drive", [SERVO, "damping: 0"])
def test_an_output_that_is_set_on_the_object_is_refused(write, drive):
    class Late(Steady):
        def __init__(self, context):
            super().__init__(context, 0.0)
            self.output = "position"

    with pytest.raises(aw.InputError, match="in the body of the class") as caught:
        aw.simulate(pendulum(write, drive), MOVE, aw.Controller(Late))
    assert caught.value.line == Late.__init__.__code__.co_firstlineno


def test_a_built_in_laws_torque_is_not_taken_for_a_position(servo_arm):
    law = type("Law", (aw.PD,), {"output": "position"})
    with pytest.raises(aw.InputError, match="inherits from PD returns a torque"):
        aw.simulate(servo_arm, MOVE, aw.Controller(law, {"omega": 10}))


def test_a_wrong_shape_is_named_for_what_the_law_commands(servo_arm):
    class Twice(SteadyPosition):
        def step(self, state, measured, reference):
            return np.zeros(2), state

    with pytest.raises(aw.InputError, match=r"returns a position of shape \(2,\)"):
        aw.simulate(servo_arm, MOVE, aw.Controller(Twice, {"value": 0.0}))


@pytest.mark.slow
def test_the_log_of_a_driven_run_identifies_the_arm(write, tmp_path):
    arm = pendulum(write, f"{GEARED}, damping: 0.5, {SERVO}")
    move = aw.Move([-1.0], [1.0], duration=1.0, settle=0.2, cycles=2)
    follow(arm, move, plant=aw.Plant(payload=1.0)).write_log(tmp_path / "log.csv")
    fit = aw.identify(arm, tmp_path / "log.csv")
    assert fit.damping[0].value == pytest.approx(0.5, rel=0.02)  # Torques at the ticks give 1.5.


LAWS = """
class Leading:
    output = "position"

    def __init__(self, context):
        pass

    def initial_state(self, measured):
        return 0 * measured.q

    def step(self, state, measured, reference):
        state = state + 0.002 * (reference.q - measured.q)
        return reference.q + state - 0.001 * measured.qd, state


class Steering(Leading):
    output = "velocity"

    def step(self, state, measured, reference):
        return reference.qd + 20 * (reference.q - measured.q), state
"""
STUDY = """
version: 1
arm: pendulum.yaml
move: {from: [2], to: [3], duration: 3}
loop: {rate: 500 Hz, velocity_filter: 0.5}
controller: {type: setpoint}
requirements: {final_error: 0.1}
"""
COUNTING_SERVO = "type: servo, stiffness: 2000, damping: 60, encoder: 1 mrad"


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


@pytest.mark.parametrize(
    ("law", "drive", "output"),
    [
        ("setpoint", CASCADE, "position"),
        ("laws.py:Leading", COUNTING_SERVO, "position"),
        ("laws.py:Steering", CASCADE, "velocity"),
    ],
    ids=["setpoint", "position", "velocity"],
)
@pytest.mark.slow
def test_the_exported_c_gives_the_runs_commands(write, tmp_path, law, drive, output):
    gcc = shutil.which("gcc") or pytest.skip("needs gcc on the path")
    pendulum(write, f"{GEARED}, max_torque: 1, drive: {{{drive}}}", gravity=0)
    write("laws.py", LAWS)
    study = write("study.yaml", STUDY.replace("setpoint", law))
    header, source = aw.export_c(study, tmp_path, name="law")
    assert f"double {output}[LAW_JOINTS];" in header.read_text()
    assert "demand" not in header.read_text()
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run([gcc, *strict, source, "-o", tmp_path / "law.so", "-lm"], check=True)
    compiled = ctypes.CDLL(str(tmp_path / "law.so"))

    run = aw.verify(study).cases[0].run
    state = np.full(20, np.nan)
    reference = np.empty(3)
    commands = np.empty_like(run.command[:-1])

    def step(t, q, command):
        measured = np.array([t, q, np.nan, 0.0, 0.0])
        compiled.law_move(ctypes.c_double(t), pointer(reference))
        return compiled.law_step(*map(pointer, (state, measured, reference, command)))

    compiled.law_init(pointer(state), pointer(run.measured[0].copy()))
    for k, command in enumerate(commands):
        assert step(run.t[k], run.measured[k, 0], command) == 0
    np.testing.assert_allclose(commands, run.command[:-1], atol=1e-9)

    if drive == COUNTING_SERVO:  # The robot's own counts are not rounded again.
        compiled.law_init(pointer(state), pointer(np.array([2.0004])))
        step(0.0, 2.0004, commands[0])
        assert commands[0, 0] == pytest.approx(2 - 0.002 * 0.0004, abs=1e-12)
    assert step(np.nan if law == "setpoint" else 0.0, np.nan, commands[0]) == 1
