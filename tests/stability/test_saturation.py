"""Laws that saturate, on a gantry. Its two slides don't couple, so each loop has a closed form."""

import numpy as np
import pytest
from support.references import close

import armwright as aw
from armwright import linear
from armwright.simulation.results import setup_of
from armwright.verification.case import Case
from armwright.verification.run_verdict import judge_run

MASS = np.array([20.0, 10.0])
LIMIT = 400.0
IN_EITHER_FORM = pytest.mark.parametrize(
    "in_python", [False, pytest.param(True, marks=pytest.mark.slow)]
)


def slide(name, parent, axis):
    return (
        f'<link name="{name}"><inertial><mass value="10"/>'
        '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        f'<joint name="along_{name}" type="prismatic"><parent link="{parent}"/>'
        f'<child link="{name}"/><axis xyz="{axis}"/>'
        f'<limit lower="-2" upper="2" velocity="9" effort="{LIMIT}"/></joint>'
    )


@pytest.fixture
def simulate(write):
    slides = slide("x", "frame", "1 0 0") + slide("y", "x", "0 1 0")
    arm = aw.load_arm(write("gantry.urdf", f'<robot name="g"><link name="frame"/>{slides}</robot>'))

    def simulate(law, in_python, travel=0.01, duration=1, delay=0.0):
        move = aw.Move([0, 0], travel * np.ones(2), duration=duration, settle=0.3)
        controller = aw.Controller(opaque(law) if in_python else law)
        run = aw.simulate(arm, move, controller, aw.Loop(delay=delay))
        assert run.compiled != in_python
        return run

    return simulate


def passes(run):
    case = Case("gantry", None, {}, setup_of(run), "auto", None, "native", {}, (), ())
    return judge_run(case, run)[0].passed


def gains(omega, share):
    """A triple pole at -omega if the integral has a share of 1. It is unstable from 9."""
    omega = np.array(omega, dtype=float)
    return 3 * omega**2 * MASS, 3 * omega * MASS, np.array(share) * omega**3 * MASS


def growth_rate(kp, kd, ki):
    """Of the sampled loop, whose state is the position, the velocity and the integral."""
    h = 0.001
    radii = []
    for mass, p, d, i in zip(MASS, kp, kd, ki, strict=True):
        unforced = np.array([[1, h, 0], [0, 1, 0], [-h * i, 0, 1]])
        closed = unforced + np.outer([h**2 / 2, h, 0], [-p, -d, 1]) / mass
        radii.append(abs(np.linalg.eigvals(closed)).max())
    return np.log(max(radii)) / h


def opaque(law):
    class Opaque(law):
        def step(self, state, measured, reference):
            if measured.t < -1:  # A trace has no value to give this.
                raise ValueError("The clock has run backward.")
            return super().step(state, measured, reference)

    return Opaque


class Integrating:
    def __init__(self, context):
        self.period = context.period

    def initial_state(self, measured):
        return 0 * measured.q


def pid(kp, kd, ki, band, unwinding_time=None):
    """The integral rests in a dead band. The law clips itself and stops integrating, or else
    leaves the clipping to the drive and unwinds."""

    class Law(Integrating):
        def step(self, integral, measured, reference):
            error = reference.q - measured.q
            force = MASS * reference.qdd + kp * error + kd * (reference.qd - measured.qd) + integral
            clipped = np.clip(force, -LIMIT, LIMIT)
            rate = np.where(abs(error) > band, ki * error, 0.0)
            if unwinding_time:
                return force, integral + self.period * (rate + (clipped - force) / unwinding_time)
            return clipped, integral + self.period * np.where(abs(force) < LIMIT, rate, 0.0)

    return Law


@IN_EITHER_FORM
@pytest.mark.parametrize("share", [-0.02, 1, 10])
def test_a_stiff_joints_limit_hides_no_integral_of_a_soft_one(simulate, share, in_python):
    # The first slide saturates at 3 mm, long before the second begins to integrate.
    chosen = gains([40, 8], [1, share])
    run = simulate(pid(*chosen, band=8e-3), in_python)
    assert passes(run) == (growth_rate(*chosen) < 0)
    if growth_rate(*chosen) > 0:
        close(1000 * np.log(linear.margins(run).radius.max()), growth_rate(*chosen), 1e-3)


@pytest.mark.parametrize("share", [-0.02, 1, 10])
def test_an_integral_between_its_dead_band_and_the_limit_is_in_the_loop(simulate, share):
    # The second slide integrates from 5 mm, and saturates at 9 mm.
    chosen = gains([8, 32], [1, share])
    assert passes(simulate(pid(*chosen, band=5e-3), False)) == (growth_rate(*chosen) < 0)


def test_one_joints_unwinding_is_not_judged_for_anothers_integral():
    arm = aw.load_arm("two-link")
    inertia = np.diag(arm.mass_matrix([0.6, 1.15]))

    class Law(Integrating):
        def step(self, integral, measured, reference):
            error = reference.q - measured.q
            feedback = inertia * (4800 * error + 120 * (reference.qd - measured.qd))
            torque = (
                arm.inverse_dynamics(measured.q, 0 * error, reference.qdd) + feedback + integral
            )
            excess = torque - np.clip(torque, -arm.max_torque, arm.max_torque)
            counted = np.where(abs(error) > 4e-3, error, 0.0)
            return torque, integral + self.period * 6400 * inertia * counted - excess

    move = aw.Move([0, 0.5], [1.2, 1.8], duration=1.5, settle=0.3)
    run = aw.simulate(arm, move, aw.Controller(Law))
    assert run.compiled and passes(run)
    assert np.degrees(linear.margins(run).metrics["phase_margin"]).min() > 65


def i_pd(kp, kd, ki):
    """Only the integral sees the reference, so on the move it makes up for the damping."""

    class Law(Integrating):
        def step(self, integral, measured, reference):
            force = integral - kp * measured.q - kd * measured.qd
            clipped = np.clip(force, -LIMIT, LIMIT)
            rate = ki * (reference.q - measured.q) + 20 * (clipped - force)
            return clipped, integral + self.period * rate

    return Law


@IN_EITHER_FORM
@pytest.mark.parametrize("share", [1, 10])
def test_a_law_that_is_stopped_in_a_fast_move_is_not_left_saturated(simulate, share, in_python):
    chosen = gains([15, 15], [1, share])
    run = simulate(i_pd(*chosen), in_python, travel=1.0)
    assert passes(run) == (growth_rate(*chosen) < 0)


def scheduled(at_rest, moving):
    """One law while the reference stands, blending into another at 1 m/s. They share the state."""

    class Law(Integrating):
        def __init__(self, context):
            self.laws = at_rest(context), moving(context)

        def step(self, integral, measured, reference):
            still, fast = (law.step(integral, measured, reference) for law in self.laws)
            share = np.minimum(abs(reference.qd), 1.0)
            return tuple(a + share * (b - a) for a, b in zip(still, fast, strict=True))

    return Law


@IN_EITHER_FORM
@pytest.mark.parametrize("share", [7, 9.5])
def test_a_lagging_laws_gains_on_the_move_are_judged(simulate, share, in_python):
    moving = gains([40, 40], [share, share])
    law = scheduled(i_pd(*gains([40, 40], [6, 6])), i_pd(*moving))
    run = simulate(law, in_python, travel=0.9, duration=1.5)
    assert run.metrics["peak_torque"].max() < LIMIT and not run.faults
    assert passes(run) == (growth_rate(*moving) < 0)


@pytest.mark.parametrize("damping", [0.05, 0.5])
def test_a_damping_that_is_lower_on_the_move_is_judged(simulate, damping):
    kp, kd, ki = gains([15, 15], [1, 1])
    law = scheduled(pid(kp, kd, ki, band=0.0), pid(kp, damping * kd, ki, band=0.0))
    run = simulate(law, False, travel=0.9, duration=1.5)
    assert not run.faults
    assert passes(run) == (growth_rate(kp, damping * kd, ki) < 0)


@pytest.mark.parametrize(
    "damping, in_python",
    [(0.09, False), (0.5, False), pytest.param(0.09, True, marks=pytest.mark.slow)],
)
def test_a_slow_joints_lag_hides_no_gains_of_a_fast_one(simulate, damping, in_python):
    kp, kd, ki = gains([6, 40], [1, 1])
    moving = kp, np.array([1, damping]) * kd, ki
    law = scheduled(i_pd(kp, kd, ki), i_pd(*moving))
    run = simulate(law, in_python, travel=np.array([1.5, 0.9]), duration=1.5)
    assert not run.faults
    assert passes(run) == (growth_rate(*moving) < 0)


def delayed_growth_rate(kp, kd, ticks):
    """Of a unit mass, with the forces that are on their way as further states."""
    h = 0.001
    closed = np.eye(2 + ticks, k=-1)
    closed[:2] = 0
    closed[:2, :2] = [[1, h], [0, 1]]
    closed[:2, -1] = [h**2 / 2, h]
    closed[2, :2] = [-kp, -kd]
    return np.log(abs(np.linalg.eigvals(closed)).max()) / h


@pytest.mark.parametrize("kd_moving", [100, 150])
def test_a_lagging_law_with_no_state_is_judged_on_the_move(simulate, kd_moving):
    class Law:
        def __init__(self, context):
            pass

        def initial_state(self, measured):
            return ()

        def step(self, state, measured, reference):
            kd = 80 + (kd_moving - 80) * np.minimum(abs(reference.qd), 1.0)
            force = MASS * (1600 * (reference.q - measured.q) - kd * measured.qd)
            return np.clip(force, -LIMIT, LIMIT), state

    run = simulate(Law, False, travel=0.9, duration=1.5, delay=0.01)
    assert not run.faults
    assert passes(run) == (delayed_growth_rate(1600, kd_moving, ticks=10) < 0)


@pytest.mark.parametrize(
    "in_python, travel, duration",
    [
        (False, 0.9, 1.5),
        (False, 0.9, 0.3),
        pytest.param(True, 0.9, 1.5, marks=pytest.mark.slow),
    ],
)
def test_a_sound_lagging_law_with_no_model_passes(simulate, in_python, travel, duration):
    kp, kd, ki = gains([15, 15], [1, 1])

    class EveryFourthTick(i_pd(kp, kd, ki)):
        def initial_state(self, measured):
            return 0 * measured.q, 0 * measured.q, 0.0

        def step(self, state, measured, reference):
            integral, held, count = state
            force, following = super().step(integral, measured, reference)
            force = np.where(count == 0, force, held)
            integral = integral + np.where(count == 0, 4 * (following - integral), 0.0)
            return force, (integral, force, np.where(count < 3, count + 1, 0.0))

    run = simulate(EveryFourthTick, in_python, travel=travel, duration=duration)
    assert not run.faults and passes(run)


def test_a_move_that_saturates_a_sound_law_is_no_instability(simulate):
    run = simulate(pid(*gains([15, 15], [1, 1]), band=0.0), False, travel=0.6, duration=0.4)
    assert run.metrics["peak_torque"].max() == LIMIT and passes(run)
