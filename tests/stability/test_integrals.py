"""Integrals that a few ticks hardly show, on a sliding mass whose loop has a closed form."""

import numpy as np
import pytest
from support.references import close

import armwright as aw
from armwright import linear
from armwright.simulation.linearization.realization import realize
from armwright.simulation.results import setup_of
from armwright.verification.case import Case
from armwright.verification.run_verdict import judge_run

MASS = 10.0
SLIDER = f"""\
<robot name="slider"><link name="rail"/>
<link name="carriage"><inertial><mass value="{MASS}"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="slide" type="prismatic"><parent link="rail"/><child link="carriage"/>
<axis xyz="1 0 0"/><limit lower="-1" upper="1" velocity="9" effort="1e6"/></joint></robot>
"""


class Banded:
    """A PID whose integral rests inside a dead band, against hunting."""

    def __init__(self, context, kp, kd, ki, band):
        self.period = context.period
        self.kp, self.kd, self.ki, self.band = kp, kd, ki, band

    def initial_state(self, measured):
        return 0 * measured.q

    def force(self, integral, measured, reference):
        feedback = self.kp * (reference.q - measured.q) + self.kd * (reference.qd - measured.qd)
        return MASS * reference.qdd + feedback + self.ki * integral

    def step(self, integral, measured, reference):
        error = reference.q - measured.q
        counted = np.where(abs(error) > self.band, error, 0.0)
        return self.force(integral, measured, reference), integral + self.period * counted


class BandedInPython(Banded):
    def step(self, integral, measured, reference):
        error = reference.q - measured.q
        counted = error if abs(error[0]) > self.band else 0.0
        return self.force(integral, measured, reference), integral + self.period * counted


class RoundedInPython(Banded):
    def step(self, integral, measured, reference):
        force, integral = super().step(integral, measured, reference)
        return np.array([round(float(force[0]), 1)]), integral


class Seldom(Banded):
    """The integral runs on every hundredth tick."""

    def initial_state(self, measured):
        return 0.0, 0 * measured.q

    def step(self, state, measured, reference):
        count, integral = state
        period = np.where(count % 100 == 0, 100 * self.period, 0.0)
        following = integral + period * (reference.q - measured.q)
        return self.force(integral, measured, reference), (count + 1, following)


class InWholeNewtons(Seldom):
    def step(self, state, measured, reference):
        force, state = super().step(state, measured, reference)
        return np.round(force), state


@pytest.fixture
def simulate(write):
    def simulate(law, kp, kd, ki, band=0.0, effort="1e6"):
        arm = aw.load_arm(write("slider.urdf", SLIDER.replace("1e6", effort)))
        controller = aw.Controller(law, {"kp": kp, "kd": kd, "ki": ki, "band": band})
        return aw.simulate(arm, aw.Move([0], [0.01], duration=0.2, settle=0.1), controller)

    return simulate


def passes(run):
    case = Case("slider", None, {}, setup_of(run), "auto", None, "native", {}, (), ())
    return judge_run(case, run)[0].passed


def growth_rate(kp, kd, ki):
    return np.roots([MASS, kd, kp, ki]).real.max()


@pytest.mark.parametrize("law", [Banded, BandedInPython])
@pytest.mark.parametrize(
    ("gains", "band"),
    [
        ((40, 40, 200), 2e-4),
        ((40, 40, 120), 2e-4),
        ((4e3, 400, -1e3), 6e-3),
        ((4e3, 400, 1e3), 6e-3),
    ],
)
def test_an_integral_behind_a_dead_band_is_in_the_loop(simulate, law, gains, band):
    run = simulate(law, *gains, band)
    assert passes(run) == (growth_rate(*gains) < 0)
    close(1000 * np.log(linear.margins(run).radius.max()), growth_rate(*gains), 0.005)


@pytest.mark.parametrize("law", [Seldom, RoundedInPython])
@pytest.mark.parametrize("kp", [8e4, 4e5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_stiff_laws_weak_integral_is_judged_by_its_sign(simulate, law, kp, sign):
    gains = (kp, np.sqrt(MASS * kp), sign * 0.2 * kp)
    assert passes(simulate(law, *gains)) == (growth_rate(*gains) < 0)


@pytest.mark.parametrize(("kp", "kd"), [(600, 77), (1000, 100), (1000, 140)])
def test_coasting_along_a_step_of_a_rounded_force_is_told_from_a_drift(simulate, kp, kd):
    assert passes(simulate(InWholeNewtons, kp, kd, 0.0))
    assert not passes(simulate(InWholeNewtons, kp, kd, -0.2 * kp))


@pytest.mark.parametrize("law", [Banded, BandedInPython])
@pytest.mark.parametrize("ki", [-2e4, 2e4])
def test_a_torque_limit_hides_no_integral(simulate, law, ki):
    assert passes(simulate(law, 4e4, 1e3, ki, 6e-3, effort="400")) == (ki > 0)


def with_second_integral(gain, leak, of_velocity, in_python):
    """A plain integral, and another that is behind the dead band."""

    class Law(Banded):
        def initial_state(self, measured):
            return 0 * measured.q, 0 * measured.q

        def step(self, state, measured, reference):
            plain, second = state
            error = reference.q - measured.q
            is_outside = bool(abs(error[0]) > self.band) if in_python else abs(error) > self.band
            counted = np.where(is_outside, reference.qd - measured.qd if of_velocity else error, 0)
            force = self.force(plain, measured, reference) + gain * second
            second = second + self.period * (counted - leak * second)
            return force, (plain + self.period * error, second)

    return Law


@pytest.mark.parametrize("in_python", [False, True])
@pytest.mark.parametrize(
    ("ki", "gain", "leak", "of_velocity"),
    [(60, 160, 0.2, False), (60, 60, 0.2, False), (140, -12, 0, True), (155, 13, 0, False)],
)
@pytest.mark.slow
def test_one_integral_hides_no_other(simulate, ki, gain, leak, of_velocity, in_python):
    second = [gain, 0, 0] if of_velocity else [gain, 0]
    poles = np.roots(np.polyadd(np.polymul([MASS, 40, 40, ki], [1, leak]), second))
    law = with_second_integral(gain, leak, of_velocity, in_python)
    assert passes(simulate(law, 40, 40, ki, 2e-4)) == (poles.real.max() < 1e-9)


def test_a_pole_at_a_round_rate_is_no_obstacle(simulate):
    assert passes(simulate(with_second_integral(4e3, -1e-3, False, False), 4e3, 400, 0))


def fitted_pole(pole, noise, seed):
    response = pole ** np.arange(13.0) + np.random.default_rng(seed).normal(0, noise, 13)
    return realize(response[:, None, None], np.array([noise])).A.item()


def test_noise_makes_no_fitted_integrator_unstable_and_hides_no_clear_growth():
    assert max(fitted_pole(1.0, 0.1, seed) for seed in range(50)) <= 1 + 1e-12
    close(fitted_pole(1.002, 1e-4, 0), 1.002, 1e-4)
