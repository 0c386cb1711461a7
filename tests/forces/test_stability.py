"""Stability and margins in contact, against where the simulated contact begins to chatter."""

from typing import ClassVar

import numpy as np
import pytest
from support.pressing import bench

import armwright as aw
from armwright.linear import margins
from armwright.linear.batch_stability import batch_stability

FORCE = 5.0
FIRST_SWING = 0.1  # In N. The tip starts this far from its balance.
SHARES = np.array([0.9, 0.95, 1.05, 1.1])
STICKY = {"friction": 0.4, "damping": 10.0}


def admittance(damping, mass=4.0):
    return aw.Controller(aw.Admittance, {"mass": mass, "damping": damping})


def predicted_limit(on, law, loop, force=FORCE, **contact):
    wall = on.wall(1e4, depth=force / 1e4, **contact)
    run = aw.simulate(on.arm, on.press(force, 0.2), law, loop, obstacles=[wall])
    return margins(run).stiffest_surface


def assert_chatters_from_the_limit(on, law, loop, seconds, decade, **contact):
    limit = predicted_limit(on, law, loop, **contact)
    assert np.log10(limit) == pytest.approx(decade, abs=0.5)
    stiffness = SHARES * limit
    depths = (FORCE - FIRST_SWING) / stiffness
    wall = on.wall(limit, depth=depths[0], **contact)
    job = on.press(FORCE, *[seconds] * 4)
    batch = aw.Simulator(
        on.arm, job, law, loop, obstacles=[wall], metrics=["force_error"]
    ).run_batch(
        {
            "obstacles.wall.contact.stiffness": stiffness,
            "obstacles.wall.xyz": on.tip + np.outer(depths, on.normal),
        }
    )
    *_, earlier, last = (step.metrics["force_error"] for step in batch.steps)
    has_died_down = (last < earlier) & (last < FIRST_SWING)
    assert has_died_down.tolist() == [True, True, False, False]
    assert (last[2:] > FIRST_SWING).all()
    assert batch_stability(batch, 1).fails.tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("name", "stiffness", "delay", "seconds", "decade", "contact"),
    [
        ("two-link", 50.0, 0.036, 8.0, 3, {}),
        ("two-link", 300.0, 0.012, 3.0, 4, {}),
        ("two-link", 1000.0, 0.003, 1.0, 5, STICKY),
        ("two-link", 1000.0, 0.001, 1.0, 6, {}),
        pytest.param("seven-axis", 100.0, 0.02, 4.0, 4, {}, marks=pytest.mark.slow),
        pytest.param("seven-axis", 1000.0, 0.002, 1.5, 6, {}, marks=pytest.mark.slow),
    ],
)
def test_impedance_chatters_from_the_predicted_stiffness(
    write, name, stiffness, delay, seconds, decade, contact
):
    on = bench(write, name)
    law = on.impedance(stiffness, posture=1.0)
    assert_chatters_from_the_limit(on, law, aw.Loop(delay=delay), seconds, decade, **contact)


@pytest.mark.parametrize(
    ("name", "damping", "delay", "seconds", "decade", "contact"),
    [
        ("two-link", 25.0, 0.02, 4.0, 3, {}),
        ("two-link", 120.0, 0.008, 2.0, 4, {}),
        ("two-link", 400.0, 0.004, 1.0, 5, STICKY),
        ("two-link", 2800.0, 0.002, 1.0, 6, {}),
        pytest.param("seven-axis", 25.0, 0.02, 4.0, 3, {}, marks=pytest.mark.slow),
        pytest.param("seven-axis", 450.0, 0.004, 2.5, 5, {}, marks=pytest.mark.slow),
    ],
)
def test_admittance_chatters_from_the_predicted_stiffness(
    write, name, damping, delay, seconds, decade, contact
):
    on = bench(write, name, servos=True, stiffer=20.0 if decade == 6 else 1.0)
    loop = aw.Loop(rate=500.0, delay=delay, force_filter=1000.0 if contact else None)
    assert_chatters_from_the_limit(on, admittance(damping), loop, seconds, decade, **contact)


def test_the_force_loops_gain_margin_is_how_much_more_the_law_may_yield(write):
    on = bench(write, "two-link", servos=True)
    loop = aw.Loop(rate=500.0, delay=0.006)

    def margins_at(gain):
        law = admittance(150.0 / gain, mass=4.0 / gain)
        wall = on.wall(1e4, depth=FORCE / 1e4)
        return margins(aw.simulate(on.arm, on.press(FORCE, 0.2), law, loop, obstacles=[wall]))

    found = margins_at(1.0)
    assert [len(loops) for loops in found.force_loops] == found.in_contact.tolist()
    decibels = found.metrics["gain_margin"]
    gain = 10 ** (decibels.max() / 20)
    assert 1.5 < gain < 3
    assert margins_at(0.99 * gain).is_stable
    assert not margins_at(1.01 * gain).is_stable


def test_margins_at_given_times_are_in_contact_where_the_tip_touches(write):
    on = bench(write, "two-link")
    loop = aw.Loop(delay=0.003)
    law = on.impedance(1000.0)
    run = aw.simulate(on.arm, on.press(FORCE, 1.0), law, loop, obstacles=[on.wall(5e4, -0.005)])
    found = margins(run, times=[0.9, 0.0])
    assert found.in_contact.tolist() == [True, False]
    assert found.q == pytest.approx(np.array([run.q[900], on.q]))
    free = margins(aw.simulate(on.arm, on.stay(1.0), law, loop), times=[0.0])
    assert found.along("phase_margin")[1] == pytest.approx(free.along("phase_margin")[0])
    assert np.isnan(free.stiffest_surface)


class OwnAdmittance:
    """It yields along one direction, and only once it feels a force."""

    output: ClassVar = "position"

    def __init__(self, context, normal, damping):
        self.normal = np.array(normal)
        self.to_joints = np.linalg.pinv(context.arm.jacobian(context.move.start)[:3]) @ self.normal
        self.gain = context.period / damping

    def initial_state(self, measured):
        return 0.0

    def step(self, offset, measured, reference):
        force = self.normal @ measured.wrench[:3]
        gain = np.where(force > 1.0, self.gain, 0.01 * self.gain)
        offset = offset + gain * (force + self.normal @ reference.press)
        return reference.q + self.to_joints * offset, offset


@pytest.mark.parametrize("is_compiled", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_users_law_is_analysed_with_the_force_that_it_feels(write, is_compiled):
    on = bench(write, "two-link", servos=True)
    loop = aw.Loop(rate=250.0, delay=0.008)
    limit = predicted_limit(on, admittance(200.0, mass=1e-9), loop)
    law = aw.Controller(OwnAdmittance, {"normal": on.normal, "damping": 200.0})
    for share in (0.8, 1.2):
        wall = on.wall(share * limit, depth=FORCE / (share * limit))
        simulator = aw.Simulator(
            on.arm, on.press(FORCE, 0.1), law, loop, obstacles=[wall], compile_law=is_compiled
        )
        found = margins(simulator.run())
        assert found.is_stable == (share < 1)
        assert found.stiffest_surface == pytest.approx(limit, rel=0.02)


def test_a_brief_touch_of_the_stiffer_of_two_surfaces_is_analysed(write):
    on = bench(write, "two-link")
    loop = aw.Loop(delay=0.003)
    law = on.impedance(1000.0)
    limit = predicted_limit(on, law, loop)
    soft = on.wall(500.0, depth=0.001) | {"name": "foam"}
    push = aw.ExternalForce(-30 * on.normal, start=0.1, end=0.13)
    plant = aw.Plant(forces=[push])
    for stiffness, is_stable in ((0.5 * limit, True), (2 * limit, False)):
        hard = on.wall(stiffness, depth=-0.002)
        run = aw.simulate(on.arm, on.stay(3.0), law, loop, plant, obstacles=[soft, hard])
        assert run.fault is None
        assert margins(run).is_stable == is_stable


def test_a_wall_far_past_the_limit_fails_even_where_the_delay_is_a_whole_period(write):
    on = bench(write, "two-link")
    stiffness = on.mass * (2 * np.pi / 0.0025) ** 2  # The delay, and half a tick for the hold.
    wall = on.wall(stiffness, depth=FORCE / stiffness)
    simulator = aw.Simulator(
        on.arm, on.press(FORCE, 0.1), on.impedance(1000.0), aw.Loop(delay=0.002), obstacles=[wall]
    )
    found = margins(simulator.run())
    assert found.radius.max() < 1
    assert found.stiffest_surface < stiffness / 5
    assert not found.is_stable
    batch = simulator.run_batch({"obstacles.wall.contact.stiffness": [stiffness / 50, stiffness]})
    assert batch_stability(batch, 1).fails.tolist() == [False, True]


def test_a_long_rest_does_not_hide_the_poses_of_a_slide(write):
    on = bench(write, "two-link")
    along = on.tip + 0.2 * np.cross([0, 0, 1], on.normal)
    target = on.arm.inverse_kinematics(along, guess=on.q).q
    limits = []
    for settle in (0.0, 8.0):
        slide = aw.Move(on.q, target, duration=1.0, settle=settle, profile="line")
        job = aw.Job(on.q, [aw.Step(slide, press=-20 * on.normal)])
        loop = aw.Loop(delay=0.003)
        run = aw.simulate(on.arm, job, on.impedance(1e3), loop, obstacles=[on.wall(1e4, 0.002)])
        found = margins(run)
        assert (found.t[found.in_contact] < 1).sum() >= 4
        limits.append(found.stiffest_surface)
    assert limits[0] == pytest.approx(limits[1], rel=0.01)


def test_a_tip_that_is_guided_along_a_floor_toward_a_wall_is_no_open_loop(write):
    on = bench(write, "two-link")
    floor = on._replace(normal=np.cross(on.normal, [0, 0, 1])).wall(2e3, depth=0.01)
    walls = [on.wall(2e4, depth=-0.01, damping=20.0), floor | {"name": "floor"}]
    run = aw.simulate(on.arm, on.press(FORCE, 1.0), on.impedance(1000.0), obstacles=walls)
    found = margins(run, times=[0.05, 1.0])
    assert found.in_contact.all()
    assert found.is_stable


class WithDeadBand(aw.Admittance):
    BAND = 1.0
    MOST = np.inf

    def step(self, state, measured, reference):
        error = np.clip(measured.wrench[:3] + reference.press, -self.MOST, self.MOST)
        force = error - np.clip(error, -self.BAND, self.BAND) - reference.press
        wrench = np.concatenate([force, measured.wrench[3:]])
        return super().step(state, measured._replace(wrench=wrench), reference)


class WithWideDeadBand(WithDeadBand):
    BAND = 10.0


class WithDeadBandAndClip(WithDeadBand):
    BAND = 3.0
    MOST = 10.0


@pytest.mark.parametrize(
    ("law", "force"), [(WithDeadBand, FORCE), (WithWideDeadBand, 40.0), (WithDeadBandAndClip, 40.0)]
)
def test_a_dead_band_on_the_force_does_not_hide_the_limit(write, law, force):
    on = bench(write, "two-link", servos=True)
    loop = aw.Loop(rate=500.0, delay=0.006)
    plain = admittance(150.0)
    limit = predicted_limit(on, aw.Controller(law, plain.settings), loop, force)
    assert limit == pytest.approx(predicted_limit(on, plain, loop, force), rel=0.02)


def test_flutter_on_a_softer_surface_fails_a_slide_that_would_go_on_bouncing(write):
    on = bench(write, "two-link")._replace(normal=np.array([np.cos(1.78), np.sin(1.78), 0.0]))
    target = on.arm.inverse_kinematics(on.tip + 0.05 * np.cross([0, 0, 1], on.normal), guess=on.q).q
    slide = aw.Move(on.q, target, duration=1.5, profile="line")
    back = aw.Move(target, on.q, duration=1.5, profile="line")
    law = on.impedance(2340.0, zeta=0.4)

    def slid(gap, friction, moves=(slide,)):
        job = aw.Job(on.q, [aw.Step(move, press=-10 * on.normal) for move in moves])
        wall = on.wall(2e5, depth=10 / 2e5 - gap, damping=35.0, friction=friction)
        return aw.simulate(on.arm, job, law, aw.Loop(delay=0.004), obstacles=[wall])

    assert slid(gap=0.001, friction=0.6).metrics["bounces"] > 20
    quiet = slid(gap=0.0, friction=0.6)
    assert quiet.metrics["bounces"] == 0
    assert not margins(quiet).is_stable
    assert margins(quiet).stiffest_surface < 2e5
    assert not margins(slid(gap=0.0, friction=0.6, moves=(slide, back))).is_stable
    assert margins(slid(gap=0.0, friction=0.0)).is_stable


def test_each_surface_has_a_limit_of_its_own(write):
    on = bench(write, "two-link")
    law = on.impedance(1000.0)
    loop = aw.Loop(delay=0.003)
    damped = on._replace(normal=-on.normal).wall(4e5, depth=-0.002, damping=500.0)
    walls = [on.wall(5e3), damped | {"name": "damped"}]
    steps = [aw.Step(hold=0.5, press=side * FORCE * on.normal) for side in (1, -1)]
    found = margins(aw.simulate(on.arm, aw.Job(on.q, steps), law, loop, obstacles=walls))
    assert found.is_stable
    limit = pytest.approx(predicted_limit(on, law, loop), rel=0.01)
    assert found.stiffest_by_surface == {"wall": limit, "damped": np.inf}


class ForceIntegral(aw.Impedance):
    """It presses harder for as long as the sensor reads too little."""

    def initial_state(self, measured):
        return np.zeros(3)

    def step(self, extra, measured, reference):
        torque, _ = super().step(None, measured, reference)
        error = np.where(abs(reference.press) > 0, reference.press + measured.wrench[:3], 0.0)
        return torque + extra @ self.arm.jacobian(measured.q)[:3], extra + 0.003 * error


@pytest.mark.slow
def test_a_law_that_integrates_the_force_is_analysed_while_it_holds_its_press(write):
    on = bench(write, "seven-axis")._replace(normal=np.array([0.0, 0.0, 1.0]))
    law = aw.Controller(ForceIntegral, on.impedance(1000.0, posture=2.0).settings)
    wall = on.wall(2e4, depth=30 / 2e4, damping=20.0)
    run = aw.simulate(on.arm, on.press(30.0, 1.0), law, obstacles=[wall])
    assert run.metrics["force_error"] < 1e-3
    assert margins(run).is_stable
