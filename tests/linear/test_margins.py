import math

import control
import numpy as np
import pytest
from support.laws import MOVE, REAL_LOOP, Spring, pid
from support.references import close
from support.studies import STUDY, edited

import armwright as aw
from armwright import linear


@pytest.mark.parametrize(
    ("t", "payload", "j", "crossovers", "phase", "gains", "disk"),
    [
        (0.5, 0, 0, [108.3], 69.7, [12.2, -18.8], 0.80),
        (0.5, 0, 1, [107.5], 71.6, [12.2, -19.8], 0.81),
        (0, 0, 0, [75.2, 189.0, 274.6], 41.8, [6.8, -17.4], 0.47),
        (0, 0, 1, [283.0], 30.6, [6.0, -20.3], 0.40),
        (0, 0.5, 1, [327.2], 16.3, [3.6, -19.1], 0.23),
    ],
)
def test_the_reference_table(two_link, t, payload, j, crossovers, phase, gains, disk):
    found = linear.margins(
        aw.simulate(two_link, MOVE, pid(payload="known"), REAL_LOOP, aw.Plant(payload)), [t]
    )
    loop = found.loops[0][j]
    assert loop.crossovers == pytest.approx(crossovers, rel=0.02)
    close(np.degrees(loop.phase_margin), phase, 1)
    close([loop.upper_gain_margin, loop.lower_gain_margin], gains, 0.3)
    assert loop.disk_margin == pytest.approx(disk, rel=0.02)
    assert 0 < found.combined_disk_margin[0] < loop.disk_margin


def test_two_single_loops():
    sampled = linear.loop_margins(control.tf([2], [1, 3, 2, 0]).sample(0.05))
    close(
        [10 ** (sampled.upper_gain_margin / 20), np.degrees(sampled.phase_margin) / 10],
        [2.79, 3.15],
        0.006,
    )
    conditional = linear.loop_margins(control.tf([1, 0.5, 0.05], [1, 0, 0, 0]))
    close(10 ** (conditional.lower_gain_margin / 20), 0.1, 1e-4)
    close(np.degrees(conditional.phase_margin), 63.84, 0.01)
    assert conditional.upper_gain_margin == math.inf
    assert math.isnan(linear.loop_margins(control.tf([20], [1, 3, 2, 0])).gain_margin)


@pytest.mark.parametrize(
    ("ratio", "side", "radius"),
    [(0.02, "motor", 1.003), (0.02, "link", 1.018), (0.05, "motor", 0.991), (0.05, "link", 1.012)],
)
def test_flexible_joints(write, ratio, side, radius):
    arm = aw.load_arm(write("arm.yaml", "version: 1\nfrom: two-link\ngravity: [0, 0, 0]"))
    plant = aw.Plant(
        armature=[0.1914, 0.018],
        flexibility=aw.Flexibility(2 * np.pi * np.array([40, 60]), ratio, side),
    )
    found = linear.margins(aw.simulate(arm, MOVE, pid(armature=False), REAL_LOOP, plant), [0.5])
    close(found.radius, radius, 5e-4)
    assert found.is_stable == (radius < 1)


class Scaled(aw.FeedforwardPID):
    """The PID with one joint's loop gain changed, and a nudge at the start."""

    def __init__(self, context, gain):
        super().__init__(context, 30.0)
        self.gain, self.hold = gain, context.arm.gravity_torque(context.move.start)

    def step(self, state, measured, reference):
        torque, state = super().step(state, measured, reference)
        return self.hold + self.gain * (torque - self.hold) + 1e-4 * (measured.t < 0.002), state


@pytest.mark.parametrize("j", [0, 1])
@pytest.mark.parametrize("side", ["upper_gain_margin", "lower_gain_margin"])
@pytest.mark.parametrize("integrator", ["rk4", "implicit", "semi-implicit"])
@pytest.mark.slow
def test_the_nonlinear_loop_turns_unstable_at_the_reported_margin(write, j, side, integrator):
    joints = "[{name: shoulder, friction: 0}, {name: elbow, friction: 0}]"
    arm = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: two-link\njoints: {joints}"))
    still, loop = aw.Move([0, 0.5], [0, 0.5], 20), aw.Loop(delay=0.001, velocity_filter=0.25)

    def run(decibels):
        gain = np.where(np.arange(2) == j, 10 ** (decibels / 20), 1)
        return aw.simulate(
            arm, still, aw.Controller(Scaled, {"gain": gain}), loop, integrator=integrator
        )

    margin = getattr(linear.margins(run(0), [1]).loops[0][j], side)
    for factor, grows in ((0.99, False), (1.01, True)):
        done = run(factor * margin)
        error = abs(done.q - done.q[0]).max(axis=1)
        assert (bool(done.fault) or error[-2000:].max() > error[1000:3000].max()) == grows
        assert linear.margins(done, [1]).is_stable != grows


def test_the_spectral_radius_is_the_rate_at_which_the_simulation_grows(write):
    arm = aw.load_arm("two-link-flat")
    move, loop = (
        aw.Move([0, 1], [1e-12, 1], settle=1.2, profile="step"),
        aw.Loop(delay=0.008, velocity_filter=0.5),
    )
    controller = aw.Controller(aw.ComputedTorque, {"omega": 57}, observer=120)
    run = aw.simulate(arm, move, controller, loop)
    size = np.log(abs(run.qd[20:]).max(axis=1))
    rate = (size[-200:].max() - size[-700:-500].max()) / 500
    assert rate > 0
    assert np.log(linear.margins(run).radius[0]) == pytest.approx(rate, rel=0.08)


def test_an_observers_margin_is_that_of_a_torque_error_which_it_is_not_told_of():
    arm, loop = aw.load_arm("two-link-flat"), aw.Loop(delay=0.002)
    controller = aw.Controller(aw.ComputedTorque, {"omega": 20}, observer=60)
    found = linear.margins(aw.simulate(arm, MOVE, controller, loop), [0])
    # Computed torque decouples the joints, so lighter links raise both loop gains alike.
    scale = 10 ** (-found.loops[0][0].upper_gain_margin / 20)
    verdicts = [
        linear.margins(
            aw.simulate(arm, MOVE, controller, loop, aw.Plant(mass_scale=f * scale)), [0]
        ).is_stable
        for f in (1.01, 0.99)
    ]
    assert verdicts == [True, False]


def test_a_users_law_has_margins_like_its_built_in_twin(two_link):
    twin = aw.Controller(aw.PD, {"kp": 300, "kd": [20, 3], "compensate": "gravity"}, "identify")
    ours, theirs = (
        linear.margins(aw.simulate(two_link, MOVE, c, REAL_LOOP))
        for c in (aw.Controller(Spring), twin)
    )
    close(ours.metrics["phase_margin"], theirs.metrics["phase_margin"], 1e-3)


def test_an_unstable_loop_fails_whatever_the_requirements_and_can_be_expected(write):
    text = edited(STUDY, "1 ms", "1 ms\n  velocity_filter: 0.25").partition("requirements")[0]
    changes = {"plant.payload": 2, "controller.payload": "known", "move.duration": 3}
    (case,) = aw.verify(write("study.yaml", text), changes).cases
    assert case.failures == ("stability",)
    close(case.margins.radius[0], 1.014, 5e-4)
    changes |= {"cases": "[{expect_failure: [stability]}]", "requirements.gain_margin": "6 dB"}
    assert aw.verify(write("study.yaml", text), changes).passed


@pytest.mark.parametrize(
    ("key", "value", "cause"), [("crossover", 84, "Hz or rad/s"), ("phase_margin", 45, "45 deg")]
)
def test_ambiguous_limits_are_refused(write, key, value, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.verify(write("study.yaml", STUDY), {f"requirements.{key}": value})


def test_tv_lqr_holding_a_pose_is_the_stationary_lqr_and_batches(two_link):
    arm, pose = aw.load_arm("two-link-flat"), [0.2, 1.0]
    controller = aw.Controller(linear.TimeVaryingLQR, {"Q": [900, 400, 1, 1], "R": 0.01})
    run = aw.simulate(arm, aw.Move([0.21, 0.98], pose, settle=0.5, profile="step"), controller)
    plant = linear.linearize(arm, [0], [[*pose, 0, 0]], [[0, 0]]).at(0).to_control().sample(1e-3)
    gain = control.dlqr(plant, np.diag([900, 400, 1, 1]), 0.01 * np.eye(2))[0]
    close(run.demand[:-1], np.hstack([pose - run.q, -run.qd])[:-1] @ gain.T, 1e-7)
    simulator = aw.Simulator(two_link, MOVE, controller, REAL_LOOP)
    loaded, slower = (
        simulator.run_batch({key: [value]})
        for key, value in (("plant.payload", 0), ("move.duration", 1))
    )
    assert (loaded.compiled, slower.compiled) == (True, False)
    close(
        [loaded.metrics["overshoot"][0], slower.metrics["overshoot"][0]],
        [simulator.run().metrics["overshoot"]] * 2,
    )


def test_tv_lqr_in_a_study(write):
    changes = {
        "controller.type": "tv-lqr",
        "controller.Q": "[1e4, 1e3, 1, 0.1]",
        "controller.R": 0.01,
    }
    path = write("study.yaml", STUDY)
    assert aw.verify(path, changes | {"requirements.overshoot": None}).passed
    with pytest.raises(aw.InputError, match=r"controller.Q: Q has shape \(2,\)"):
        aw.verify(path, changes | {"controller.Q": [1, 1]})


@pytest.mark.parametrize("omega", [20, 28])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_the_default_poses_find_what_a_dense_sweep_does(two_link, omega, is_recorded):
    t = np.linspace(0, 20, 401)
    swings = aw.Move.through(t, np.column_stack([0 * t, 0.8 + 0.7 * np.cos(np.pi * t)]))
    move = swings if is_recorded else aw.Move([0, -1.5], [1, 2], duration=3)
    controller = aw.Controller(aw.FeedforwardPID, {"omega": omega}, "known")
    run = aw.simulate(two_link, move, controller, REAL_LOOP, aw.Plant(0.5))
    found, dense = linear.margins(run), linear.margins(run, np.linspace(0, 3, 151))
    assert found.is_stable == dense.is_stable
    if dense.is_stable:
        close(*(np.degrees(x.metrics["phase_margin"].min()) for x in (found, dense)), 0.2)


def test_a_fast_pole_does_not_hide_the_crossover():
    loop = control.tf([2], [1, 3, 2, 0]) * control.tf([3e4], [1, 3e4])
    found, (gain, phase, *_) = linear.loop_margins(loop), control.margin(loop)
    close([found.gain_margin, np.degrees(found.phase_margin)], [20 * np.log10(gain), phase], 0.05)


@pytest.mark.parametrize("system", [control.tf([1, 0, 0], [1, 1]), control.tf([-1], [1]), None])
def test_what_has_no_margins_is_refused(system):
    with pytest.raises(aw.InputError, match="proper"):
        linear.loop_margins(system)


def test_a_flexible_arms_margins_do_not_depend_on_an_earlier_move(write):
    """The ends of a move through points are no inputs of a kernel, and they size the springs."""

    def radius(arm, elbow):
        move = aw.Move([0, elbow], [0.4, elbow], 0.5, via=[[0.2, elbow + 0.1]])
        plant = aw.Plant(armature=0.5, flexibility=aw.Flexibility(150.0))
        run = aw.simulate(arm, move, aw.Controller(aw.PD, {"omega": 15.0}), plant=plant)
        return linear.margins(run, [0.0]).radius

    path = write("arm.yaml", "version: 1\nfrom: two-link")
    used = aw.load_arm(path)
    radius(used, 0.0)
    assert radius(used, 2.5) == radius(aw.load_arm(path), 2.5)
