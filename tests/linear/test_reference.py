"""A flat two-link arm along a tip path: published errors, and how they converge."""

import mujoco
import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from support.references import close

import armwright as aw
from armwright import linear

T = np.linspace(0, 5, 400)


class Sweep:
    def __init__(self, interpolation):
        self.arm, self.interpolation = aw.load_arm("two-link-flat"), interpolation
        x = -0.35 + 0.7 * np.polyval([6, -15, 10, 0, 0, 0], T / 5)
        tip = np.column_stack([x, 0.35 + 0.1 * np.sin(np.pi * x / 0.35), 0 * x])
        self.path = self.arm.inverse_kinematics_path(T, tip, guess=[3, -1])
        self.torque = self.arm.inverse_dynamics(*self.path[1:])
        self.start = np.append(self.path.q[0], self.path.qd[0])
        fine = np.linspace(0, 5, 1597)
        self.fine, self.run = fine, self.nonlinear(0, fine)
        self.x, self.u = (CubicSpline(fine, values) for values in (self.run.x, self.run.u))

    def nonlinear(self, push, at):
        return linear.nonlinear_response(
            self.arm, T, self.torque + push, self.start, self.interpolation, at=at
        )

    def model(self, count, kind):
        run = self.nonlinear(0, np.linspace(0, 5, count))
        return linear.linearize(self.arm, run.t, run.x, run.u, kind)

    def error(self, model):
        response = model.simulate(T, self.torque, self.start, self.interpolation)
        return 1000 * abs(response.y - self.x(response.t))[:, :2].max()


@pytest.fixture(scope="module")
def sweep():
    return Sweep("linear")


def test_the_reference_table(sweep):
    assert (sweep.path.q[:, 1] < 0).all()
    errors = [1000 * abs(sweep.x(T)[:, :2] - sweep.path.q).max()]
    models = [sweep.model(50, kind) for kind in ("linear", "cubic")]
    models += [m.discretize(0.05, "tustin").regrid(np.linspace(0, 100, 50).round()) for m in models]
    errors += map(sweep.error, models)
    assert errors == pytest.approx([0.149, 2.79, 0.021, 8.02, 2.59], rel=0.03)


def test_the_nonlinear_run_on_mujoco(sweep, tmp_path):
    sweep.arm.save(tmp_path / "arm.xml")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml"))
    model.opt.integrator, model.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, T[1] / 40
    data, positions = mujoco.MjData(model), []
    data.qpos, data.qvel = np.split(sweep.start, 2)
    middles = (np.arange(399 * 40) + 0.5) * model.opt.timestep
    for torque in np.column_stack([np.interp(middles, T, column) for column in sweep.torque.T]):
        data.ctrl = torque
        mujoco.mj_step(model, data)
        positions.append(data.qpos.copy())
    close(positions[9::10], sweep.run.x[1:, :2], 1e-6)


def test_halving_the_snapshots_spacing_quarters_the_error(sweep):
    assert (
        3.8
        < sweep.error(sweep.model(100, "linear")) / sweep.error(sweep.model(199, "linear"))
        < 4.2
    )


def test_halving_the_sample_time_quarters_the_error():
    sweep = Sweep("cubic")
    model = sweep.model(400, "cubic")
    assert 3.8 < sweep.error(model.discretize(0.05)) / sweep.error(model.discretize(0.025)) < 4.2


def test_halving_a_perturbation_quarters_the_error(sweep):
    model = sweep.model(400, "cubic")
    nominal = model.simulate(T, sweep.torque, sweep.start).y - sweep.x(T)
    large, small = (
        abs(
            model.simulate(T, sweep.torque + push, sweep.start).y
            - sweep.nonlinear(push, T).y
            - nominal
        )[:, :2].max()
        for push in (size * np.sin(2 * np.pi * T)[:, None] for size in (4e-3, 2e-3))
    )
    assert 3.8 < large / small < 4.2


def test_tustin_from_a_moving_start(sweep):
    late, model = np.linspace(2, 3, 51), sweep.model(400, "cubic")
    response = model.discretize(0.02).simulate(late, sweep.u(late), sweep.x(2.0))
    assert abs(sweep.x(2.0)[2:]).max() > 0.3
    close([response.x[0], response.y[0]], [sweep.x(2.0)] * 2, 1e-12)
    close(response.x[:, :2], sweep.x(late)[:, :2], 1e-3)


def test_derivatives_against_pinocchio(pin, real):
    path = real / "arms/ur5.urdf"
    model, (q, qd, u) = (
        pin.buildModelFromUrdf(str(path)),
        np.random.default_rng(0).normal(size=(3, 70, 6)),
    )
    ours, data = (
        linear.linearize(aw.load_arm(path), range(70), np.hstack([q, qd]), u),
        model.createData(),
    )
    for k in range(70):
        by_q, by_qd, by_u = pin.computeABADerivatives(model, data, q[k], qd[k], u[k])
        close(ours.A[k], np.block([[np.eye(6, 12, 6)], [by_q, by_qd]]))
        close(ours.B[k], np.vstack([np.zeros((6, 6)), by_u]))
        close(ours.dx0[k], np.append(qd[k], data.ddq))


def test_derivatives_with_friction_and_a_payload_against_differences(two_link):
    arm, x, u = two_link.with_payload(0.3), np.array([0.2, 0.9, 0.004, -0.7]), [3, 1]
    steps = [(x + 1e-7 * e, x - 1e-7 * e) for e in np.eye(4)]
    slopes = [
        np.subtract(*(arm.forward_dynamics(y[:2], y[2:], u) for y in pair)) / 2e-7 for pair in steps
    ]
    close(linear.linearize(arm, [0], [x], [u]).A[0, 2:], np.transpose(slopes), 1e-6)
