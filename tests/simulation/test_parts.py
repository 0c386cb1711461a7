"""Parts that the product does not have join the loop, and combine with those that it has."""

import numpy as np
import pytest
from support.laws import MOVE, REAL_LOOP, Constant, pid
from support.references import close

import armwright as aw
from armwright.mechanics.variants import with_heavier_links
from armwright.simulation import callbacks, closed_loop, parts, step_size
from armwright.simulation.actuators.actuator import Actuator
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.force import Force
from armwright.simulation.setup import Setup

SLIDER = """
version: 1
convention: standard
gravity: [0, 0, 0]
joints:
  - {name: slide, type: prismatic, mass: 2 kg, armature: 1 kg, friction: 3 N, max_torque: 10 N}
"""
STAY = aw.Move([0.0], [0.0], duration=1.0, settle=2.0)


class SpringToGround(Force):
    acts_on = "links"

    def __init__(self, rate, damper):
        self._rate = rate
        self._damper = damper

    def load(self, position, velocity):
        return self._rate * position + self._damper * velocity

    def stiffness(self):
        return np.array([[self._rate]])

    def viscous_damping(self):
        return np.array([[self._damper]])


class Lag(Actuator):
    def initial_state(self, motors, torque):
        return torque

    def step(self, state, command, motors, h):
        return state, state + (1 - np.exp(-h / 0.05)) * (command - state)


@pytest.fixture
def slider(write):
    return aw.load_arm(write("slider.yaml", SLIDER))


@pytest.fixture
def add_force(monkeypatch):
    def add(force):
        def dynamics_of(setup):
            return Dynamics(setup.true_arm(), [*parts.dynamics_of(setup).forces, force])

        for module in (callbacks, closed_loop, step_size):
            monkeypatch.setattr(module, "dynamics_of", dynamics_of)

    return add


def push(newtons):
    return aw.Controller(Constant, {"torque": newtons})


def test_a_force_combines_with_clipping_flexibility_and_sticking_friction(slider, add_force):
    """The limit passes 10 N, and the motor sticks where friction takes 3 N of it."""
    add_force(SpringToGround(400.0, 200.0))
    plant = aw.Plant(friction_model="stick-slip", flexibility=aw.Flexibility(60.0, 0.3))
    run = aw.simulate(slider, aw.Move([0.0], [0.0], 1.0, 11.0), push(25.0), plant=plant)
    gear_spring = 2 * 1 / (2 + 1) * 60.0**2
    close(run.q[-1], [7 / 400], 1e-8)
    close(run.measured[-1] - run.q[-1], [7 / gear_spring], 1e-8)


def test_the_integrator_is_chosen_for_every_force(slider, add_force):
    plant = aw.Plant(friction_scale=0.0)
    assert aw.simulate(slider, STAY, push(1.0), plant=plant).integrator == "rk4"
    add_force(SpringToGround(1e8, 0.0))
    run = aw.simulate(slider, STAY, push(1.0), plant=plant)
    assert run.integrator == "implicit"
    close(run.q[-1], [1e-8], 1e-12)


def test_mujoco_refuses_a_force_that_it_would_leave_out(slider, add_force):
    add_force(SpringToGround(400.0, 0.0))
    with pytest.raises(aw.InputError, match="MuJoCo engine has no SpringToGround"):
        aw.simulate(slider, STAY, push(1.0), engine="mujoco")


def test_mujoco_takes_the_links_from_the_true_arm(two_link, monkeypatch):
    """So a new parameter that changes them needs nothing more than its use in `true_arm`."""
    expected = aw.simulate(two_link, MOVE, pid(), plant=aw.Plant(mass_scale=1.5), engine="mujoco")
    monkeypatch.setattr(Setup, "true_arm", lambda setup: with_heavier_links(setup.arm, 1.5))
    close(aw.simulate(two_link, MOVE, pid(), engine="mujoco").q, expected.q)


def test_an_actuator_keeps_a_state_of_its_own_between_the_ticks(slider, monkeypatch):
    def actuators_of(setup):
        chain = parts.actuators_of(setup)
        chain.actuators.insert(0, Lag())
        return chain

    monkeypatch.setattr(closed_loop, "actuators_of", actuators_of)
    run = aw.simulate(slider, aw.Move([0.0], [0.0], 0.2), push(20.0), aw.Loop(rate=100))
    lagged = 20 * (1 - np.exp(-run.t[:-1] / 0.05))
    close(run.torque[:-1, 0], np.minimum(lagged, 10))


class OwnPID(aw.FeedforwardPID):
    """A user's class, so that its kernels are not shared with the tests of single moves."""


def run_job(arm, moves):
    task = moves[0] if len(moves) == 1 else aw.Job(moves[0].start, list(map(aw.Step, moves)))
    controller = aw.Controller(OwnPID, {"omega": 30, "inertia": "full"})
    run = aw.simulate(arm, task, controller, REAL_LOOP, aw.Plant(0.2))
    return run.q, run.reference, run.metrics


def test_two_steps_there_and_back_are_one_cycle(two_link):
    back = aw.Move(MOVE.target, MOVE.start, 1.0, 0.3)
    cycle = aw.Move(MOVE.start, MOVE.target, 1.0, 0.3, cycles=1)
    q, _, metrics = run_job(two_link, [MOVE, back])
    expected_q, _, expected = run_job(two_link, [cycle])
    close(q, expected_q)
    for name in ("tracking_error", "final_error", "overshoot", "settling_time", "required_torque"):
        close(metrics[name], expected[name])


def test_each_step_of_a_job_is_judged_by_its_own_target(two_link):
    moves = [
        aw.Move([0, 0.5], [0.5, 1.0], 0.6, 0.2),
        aw.Move([0.5, 1.0], [1.4, 0.2], 0.7, 0.01, "trapezoid"),
        aw.Move([1.4, 0.2], [1.0, 0.6], 0.5, 0.4, via=[[1.1, 0.3]]),
    ]
    q, reference, metrics = run_job(two_link, moves)
    ends = [800, 1510, 2410]
    targets = np.array([move.target for move in moves])
    assert len(q) == ends[-1] + 1
    close(reference[ends], targets)
    close(metrics["final_error"], abs(q[ends] - targets).max(axis=0))
    assert (metrics["final_error"] > 2 * abs(q[-1] - targets[-1])).any()
    moving = np.r_[0:601, 800:1501, 1510:2011]
    close(metrics["tracking_error"], abs(reference - q)[moving].max(axis=0))
