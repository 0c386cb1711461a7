import control
import numpy as np
import pytest
from support.references import close

import armwright as aw
from armwright import linear

RANDOM = np.random.default_rng(0)
A, B, C, D = (
    RANDOM.normal(size=(3, 3)) - 2 * np.eye(3),
    *(RANDOM.normal(size=s) for s in ((3, 2), (2, 3), (2, 2))),
)
CONSTANT, SYSTEM = linear.Model([0, 20], A, B, C, D), control.ss(A, B, C, D)
T = np.linspace(0, 4, 81)
U, X0 = np.column_stack([np.sin(3 * T), T > 1]), np.array([1.0, -2, 0.5])


def varying(kind="cubic"):
    t, random = np.linspace(0, 4, 7), np.random.default_rng(1)
    offsets = {
        key: random.normal(size=(7, size))
        for key, size in (("dx0", 3), ("x0", 3), ("u0", 2), ("y0", 2))
    }
    matrices = (M + 0.5 * random.normal(size=(7, *M.shape)) for M in (A, B, C))
    return linear.Model(t, *matrices, interpolation=kind, state_names=["a", "b é", "c "], **offsets)


def test_a_constant_model_responds_and_is_discretised_as_in_python_control():
    close(CONSTANT.simulate(T, U, X0).y, control.forced_response(SYSTEM, T, U.T, X0).outputs.T)
    for method in ("zoh", "tustin"):
        ours, theirs = (
            CONSTANT.discretize(0.05, method).at(1.0).to_control(),
            SYSTEM.sample(0.05, method),
        )
        close(
            np.block([[ours.A, ours.B], [ours.C, ours.D]]),
            np.block([[theirs.A, theirs.B], [theirs.C, theirs.D]]),
        )
        assert ours.dt == 0.05


def test_long_horizon_lqr_is_python_controls():
    Q, R = np.diag([3.0, 1, 2]), [0.1, 0.5]
    design = CONSTANT.lqr(Q, R, 7)
    close(design.gain(0), control.lqr(SYSTEM, Q, np.diag(R))[0])
    close(design.gain(20), 7 * B.T / np.array(R)[:, None])
    close(design.closed_loop.at(3.3).A, A - B @ design.gain(3.3))
    discrete = CONSTANT.discretize(0.1, "zoh")
    close(discrete.lqr(Q, R).gain(0), control.dlqr(discrete.at(0).to_control(), Q, np.diag(R))[0])


def test_finite_horizon_lqr_in_closed_form():
    t = np.linspace(0, 2, 777)
    integrator = linear.Model([0, 2], [[0]], [[1]])
    close(integrator.lqr(4, 1).gain(t)[:, 0, 0], 2 * np.tanh(2 * (2 - t)), 1e-7)
    close(integrator.lqr(0, 1, 1e4).gain(t)[:, 0, 0] * (1e-4 + 2 - t), 1, 1e-6)


def test_a_varying_model_in_closed_form_and_outside_its_grid():
    model = linear.Model([0, 2], [[[0]], [[-2]]], [[0]])  # x' = -t x, until A holds at -2.
    close(model.simulate([0, 1, 3], [0], [1]).x[:, 0], np.exp([0, -0.5, -4]))
    close(model.at([-5, 9]).A[:, 0, 0], [0, -2])


@pytest.mark.parametrize("kind", ["linear", "cubic"])
def test_zero_order_hold_is_exact_for_a_held_input(kind):
    model = varying(kind)
    close(
        model.discretize(0.05, "zoh").simulate(T, U, X0).y, model.simulate(T, U, X0, "hold").y, 1e-7
    )


def test_permuting_moves_states_and_names_and_leaves_the_outputs():
    model = varying()
    other = model.permute([2, "a", 1])
    before, after = model.simulate(T, U, X0), other.simulate(T, U, X0[[2, 0, 1]])
    assert other.state_names == ("c ", "a", "b é")
    close(after.x, before.x[:, [2, 0, 1]])
    close(after.y, before.y)


def test_gains_in_closed_form():
    lag, integrator = linear.Model([0, 3], [[-2]], [[5]]), linear.Model([1, 4], [[0]], [[1]])
    assert lag.gain_to_final_state() == pytest.approx(5 * np.sqrt((1 - np.exp(-12)) / 4), rel=1e-5)
    assert integrator.l2_gain() == pytest.approx(2 * 3 / np.pi, rel=1e-5)
    assert linear.Model([0, 200], [[-2]], [[5]]).l2_gain() == pytest.approx(2.5, rel=1e-3)
    steps = linear.Model([0, 0.3], [[1]], [[2]], dt=0.1)
    assert steps.gain_to_final_state() == pytest.approx(2 * np.sqrt(3 / 0.1))
    assert steps.l2_gain() == pytest.approx(np.linalg.norm(2 * np.tri(4, k=-1), 2))


@pytest.mark.parametrize("final", [False, True])
def test_the_worst_input_attains_the_gain_and_no_other_beats_it(final):
    source = varying()
    model = linear.Model(source.t, source.A, source.B, source.C, interpolation="cubic")
    gain, (t, u) = (
        model.gain_to_final_state([1]) if final else model.l2_gain([1]),
        model.worst_input([1], final=final),
    )

    def ratio(u):
        y = model.simulate(t, u, interpolation="hold").y[:, 1]
        size = abs(y[-1]) if final else np.sqrt(np.trapezoid(y**2, t))
        return size / np.sqrt(np.sum(u[:-1] ** 2) * t[1])

    assert ratio(u) == pytest.approx(gain, rel=1e-4)
    assert max(ratio(u + 0.3 * np.sin(k * t)[:, None]) for k in (1, 2, 5)) < gain


@pytest.mark.parametrize("name", ["model.npz", "model.mat"])
def test_a_saved_model_comes_back_whole(tmp_path, name):
    for model in (
        varying(),
        varying().discretize(0.05).regrid([2, 9, 30, 80]),
        linear.Model([0], [[1]], [[2]]),
    ):
        model.save(tmp_path / name)
        again, t = linear.load_model(tmp_path / name), T[2:]
        u = U[2:, : model.B.shape[-1]]
        assert (again.state_names, again.dt) == (model.state_names, model.dt)
        np.testing.assert_array_equal(again.simulate(t, u).y, model.simulate(t, u).y)
    (tmp_path / name).write_bytes(b"not a model")
    with pytest.raises(aw.InputError, match="not a saved model"):
        linear.load_model(tmp_path / name)


def test_plots_hold_the_data():
    response = varying().simulate(T, U)
    close(response.plot().data[1].y, response.y[:, 1])
    close(np.sort(CONSTANT.plot().data[0].x[:3]), np.sort(np.linalg.eigvals(A).real))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda arm: linear.linearize(arm, [0, 2, 1], np.ones((3, 4)), np.ones((3, 2))),
            r"t\[2\] = 1 does not come after 2",
        ),
        (
            lambda arm: linear.linearize(arm, [0, 1], np.ones((2, 3)), np.ones((2, 2))),
            r"x has shape \(2, 3\). Give \(2, 4\)",
        ),
        (
            lambda arm: linear.linearize(arm, [0, 1], np.ones((2, 4)), np.ones((2, 2)), "cubic"),
            "needs 4 snapshots",
        ),
        (
            lambda arm: linear.linearize(arm, [0], np.ones((1, 4)), [[0, np.nan]]),
            r"u\[0, 1\] is not finite",
        ),
        (lambda _: linear.Model([0, 1], A, B[:2]), "B has shape"),
        (lambda _: linear.Model([0, 1], A * 1j, B), "real numbers"),
        (lambda _: CONSTANT.simulate(T, U[1:]), "u has shape"),
        (lambda _: CONSTANT.permute([0, 1, 1]), "each state once"),
        (lambda _: CONSTANT.discretize(0.1, "foh"), "tustin, zoh"),
        (lambda _: CONSTANT.discretize(1e-9), "over the limit"),
        (lambda _: CONSTANT.regrid([0, 1]), "discrete model"),
        (lambda _: CONSTANT.discretize(1).regrid([0, 21]), "from 0 to 20"),
        (lambda _: CONSTANT.lqr(1, 0), "positive definite"),
        (lambda _: CONSTANT.gain_to_final_state(), "no bound"),
    ],
)
def test_bad_input_is_named(two_link, call, cause):
    with pytest.raises(aw.InputError, match=cause):
        call(two_link)


def test_the_final_gain_counts_modes_faster_than_its_steps():
    stiff = linear.Model([0, 10], [[-1e4]], [[1.0]])
    assert stiff.gain_to_final_state() == pytest.approx(np.sqrt(1 / 2e4), rel=1e-4)
