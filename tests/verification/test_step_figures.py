"""A course's PD project, and the classic mistakes that its figures expose."""

import numpy as np
import pytest
from support.references import close

import armwright as aw
from armwright.controllers import Context
from armwright.simulation.actuators.torque_limit import TorqueLimit
from armwright.simulation.loop_compiler import _shared_kernels
from armwright.simulation.metrics.predicted_sag import PredictedSag

SAG = [0, -0.0489, 0.0153, -0.0251, 0.0082, 0.0219, 0]
FIGURES = {
    "compensated": (2.35, 0.472),
    "omega 14": (2.40, 0.610),
    "omega 12": (2.42, 0.712),
    "armature ignored": (3.35, np.nan),
    "from zero": (37.9, np.nan),
    "scheduled": (3.69, 0.474),
    "computed torque": (0, 0.394),
}


@pytest.fixture
def verify(real):
    def verify(changes=None):
        result = aw.verify(real / "studies/seven-axis-step.yaml", changes)
        return {case.name: case for case in result.cases}

    return verify


def assert_figures(case, overshoot, settling):
    close(100 * case.metrics["overshoot"].max() / 0.3, overshoot, 0.05)
    close(case.metrics["settling_time"].max(), settling, 0.004)


def assert_all_figures(cases):
    for name, figures in FIGURES.items():
        assert_figures(cases[name], *figures)
    close(cases["compensated"].metrics["saturation_time"], [0.010, 0.018, 0, 0, 0, 0, 0])
    assert cases["compensated"].metrics["final_error"].max() < 1e-4
    assert not cases["omega 14"].metrics["saturation_time"].any()
    sagging = cases["uncompensated"]
    close(
        [sagging.metrics["predicted_sag"], sagging.run.reference[-1] - sagging.run.q[-1]],
        [SAG] * 2,
        1e-4,
    )
    assert all(case.as_expected for case in cases.values())


@pytest.mark.parametrize("changes", [{}, {"simulation.engine": "mujoco"}, {"arm": "seven-axis"}])
def test_the_printed_figures(verify, changes):
    assert_all_figures(verify(changes))


@pytest.mark.parametrize("engine", ["native", "mujoco"])
def test_the_figures_in_the_notes(real, write, engine):
    text = (real / "studies/seven-axis-step.yaml").read_text().partition("cases:")[0]
    cases = """cases:
- set: {move.from: zero, controller.scheduled: true}
- set: {simulation.integrator: rk4}
- set: {simulation.integrator: rk4, loop.delay: 20 ms, controller.omega: 8, move.settle: 4}
- set: {simulation.integrator: rk4, loop.delay: 20 ms, controller.omega: 9, move.settle: 4}
"""
    changes = {"arm": "seven-axis", "simulation.engine": engine}
    scheduled, rk4, soft, stiff = aw.verify(write("study.yaml", text + cases), changes).cases
    close(100 * scheduled.metrics["overshoot"].max() / 0.3, 8.8, 0.05)
    close(scheduled.metrics["settling_time"].max(), 0.58, 0.004)
    assert_figures(rk4, 2.52, 0.474)
    assert [np.isfinite(c.metrics["settling_time"]).all() for c in (soft, stiff)] == [True, False]


def sag_from_the_target(patch):
    def sag(self, trace):
        context = self.context
        for_the_law = Context(context.model, context.period, context.loop.delay, context.move)
        law = aw.PD(for_the_law, **context.controller.settings)
        return context.arm.gravity_torque(context.move.target) / law.kp

    patch.setattr(PredictedSag, "from_trace", sag)


def unclipped_torque(patch):
    patch.setattr(TorqueLimit, "step", lambda self, state, command, *_: (command, state))


def armature_ignored(patch):
    original = aw.PD.__init__

    def __init__(self, context, omega=None, zeta=None, scheduled=False, compensate="bias"):
        context = type(context)(
            context.arm.without_armature(), context.period, context.delay, context.move
        )
        original(self, context, omega, zeta, None, None, scheduled, compensate)

    patch.setattr(aw.PD, "__init__", __init__)
    patch.setattr(aw.PD, "SETTINGS", {k: v for k, v in aw.PD.SETTINGS.items() if k[0] != "k"})


def bias_from_the_last_step(patch):
    original = aw.PD.step

    def step(self, state, measured, reference):
        bias = self.compensation(measured.q, measured.qd)
        return original(self, None, measured, reference)[0] - bias + state, bias

    patch.setattr(aw.PD, "initial_state", lambda self, m: self.compensation(m.q, m.qd))
    patch.setattr(aw.PD, "step", step)


MISTAKES = [sag_from_the_target, unclipped_torque, armature_ignored, bias_from_the_last_step]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_classic_mistake_made_on_purpose_is_caught(verify, monkeypatch, mistake):
    _shared_kernels.clear()
    mistake(monkeypatch)
    try:
        cases = verify()
    finally:
        _shared_kernels.clear()
    with pytest.raises(AssertionError):
        assert_all_figures(cases)
    if mistake is sag_from_the_target:
        assert cases["uncompensated"].metrics["predicted_sag"][3] / SAG[3] == pytest.approx(
            1.2, abs=0.02
        )
