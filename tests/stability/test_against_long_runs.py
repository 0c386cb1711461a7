"""Drawn arms, laws, wrappers and delays, each judged beside a long run on Pinocchio.

The long run has no friction and no clipping, and the judged arm has both. A draw is in the band at
the limit, and is not compared, if in 8 s the long run's knock has neither grown tenfold nor died
away: to a tenth and not rising, or to a thousandth. A draw that fails is in the band too if its
knock grows tenfold with 2 % more gain, since a dead band can swallow a small knock near the limit.
ARMWRIGHT_LOOPS is the number of loops; each is drawn with several gains and poses.
"""

import os
from collections import deque
from typing import NamedTuple

import numpy as np
import pytest
from support.wrappers import LAWS, WRAPPERS, opaque, wrapped

import armwright as aw
from armwright.controllers import Context, Measured
from armwright.linear.batch_stability import batch_stability
from armwright.simulation.results import setup_of
from armwright.simulation.simulator import runs_of
from armwright.verification.case import Case
from armwright.verification.run_verdict import judge_run

LOOPS = int(os.environ.get("ARMWRIGHT_LOOPS", 8 if os.environ.get("CI") else 2))
DRAWS_A_LOOP = 7 if "ARMWRIGHT_LOOPS" in os.environ else 3
PERIOD, KNOCK, TICKS = 0.002, 0.1, 4000


class Draw(NamedTuple):
    move: aw.Move
    omega: float


def urdf(links, *, real):
    parts = ['<robot name="drawn"><link name="link0"/>']
    for j, (axis, reach, mass, inertia) in enumerate(links, 1):
        parts.append(
            f'<link name="link{j}"><inertial><origin xyz="{reach / 2} 0 0"/><mass value="{mass}"/>'
            f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>'
            f'</inertial></link><joint name="j{j}" type="revolute"><parent link="link{j - 1}"/>'
            f'<child link="link{j}"/><origin xyz="{reach} 0 0.05"/><axis xyz="{axis}"/>'
            f'<limit lower="-9" upper="9" velocity="1e9" effort="{150 if real else 1e12}"/>'
            f'<dynamics damping="0.05" friction="{1.0 if real else 0}"/></joint>'
        )
    return "".join(parts) + "</robot>"


def long_run_growth(pin, path, law, draw, delay, smoothing):
    """The speed at the end, over that of a knock which is given once the law is in full swing."""
    model = pin.buildModelFromUrdf(str(path))
    data, arm = model.createData(), aw.load_arm(path)
    move = draw.move.planned(arm)
    running = law(Context(arm, PERIOD, delay * PERIOD, move), omega=draw.omega)
    q, qd = move.start.copy(), 0 * move.start
    torque = pin.computeGeneralizedGravity(model, data, q).copy()
    queue, before, v = deque([torque] * delay), q, qd
    state = running.initial_state(Measured(0.0, q, v, torque))
    references = move.at(np.arange(TICKS + 250) * PERIOD)

    def acceleration(q, qd):
        return pin.aba(model, data, q, qd, torque - model.damping * qd).copy()

    speeds = []
    for k in range(TICKS + 250):
        if k == 250:
            qd = qd + KNOCK * np.cos(2.4 * np.arange(len(q)))
        v = qd if smoothing is None else v + smoothing * ((q - before) / PERIOD - v)
        before = q
        reference = references._make(column[k] for column in references)
        demand, state = running.step(state, Measured(k * PERIOD, q, v, torque), reference)
        queue.append(demand)
        torque = queue.popleft()
        halfway = qd + PERIOD / 2 * acceleration(q, qd)
        q, qd = q + PERIOD * halfway, qd + PERIOD * acceleration(q + PERIOD / 2 * qd, halfway)
        speeds.append(abs(qd).max())
        if not speeds[-1] < 100 * KNOCK:
            return np.inf
        if k % 250 == 0 and k > 750 and max(speeds[-500:]) < 1e-5 * KNOCK:
            break
    late = max(speeds[-500 if len(speeds) < TICKS else -1000 :])
    if late > max(KNOCK / 1000, max(speeds[len(speeds) // 4 : len(speeds) // 2])):
        return max(late / KNOCK, 1.0)  # However small it is, it has not died away.
    return late / KNOCK


def drawn(random, arm, name, lag):
    """Gains on either side of a rough guess at the most that this lag can carry."""
    start = random.uniform(-1.5, 1.5, len(arm.joint_names))
    mass = arm.mass_matrix(start)
    coupling = np.linalg.eigvals(np.diag(mass) * np.linalg.inv(mass)).real.max()
    crossover = 1.15 / lag / (1 if name == "computed-torque" else coupling)
    omega = crossover / (3 if name == "feedforward-pid" else 2) * 2 ** random.uniform(-0.5, 1.3)
    return Draw(aw.Move(start, start + 0.002, duration=0.2, settle=0.2), omega)


@pytest.mark.parametrize("seed", range(LOOPS))
def test_no_verdict_disagrees_with_a_long_run(pin, write, seed, record_property):
    random = np.random.default_rng(seed)
    axes = ("0 0 1", "0 1 0", "1 0 0")
    links = [
        (random.choice(axes), *random.uniform([0.1, 0.5, 0.05], [0.25, 1.5, 0.2]))
        for _ in range(1 + seed % 7)
    ]
    arm = aw.load_arm(write("real.urdf", urdf(links, real=True)))
    ideal = write("ideal.urdf", urdf(links, real=False))
    name, wrapper = random.choice(list(LAWS)), random.choice([None, *WRAPPERS])
    law = wrapped(wrapper, LAWS[name]) if wrapper else LAWS[name]
    is_opaque = seed % 10 == 1
    delay, smoothing = int(random.integers(0, 6)), random.choice([None, 0.7])
    lag = PERIOD * (delay + 0.5 + (smoothing is not None or name == "own-pid"))
    count = DRAWS_A_LOOP // 4 + 1 if is_opaque else DRAWS_A_LOOP  # Measuring from outside is slow.
    draws = [drawn(random, arm, name, lag) for _ in range(count)]

    simulator = aw.Simulator(
        arm,
        draws[0].move,
        aw.Controller(opaque(law) if is_opaque else law, {"omega": draws[0].omega}),
        aw.Loop(rate=1 / PERIOD, delay=delay * PERIOD, velocity_filter=smoothing),
        integrator="implicit",
        metrics=(),
    )
    columns = {
        "move.start": np.array([draw.move.start for draw in draws]),
        "move.target": np.array([draw.move.target for draw in draws]),
        "controller.settings.omega": np.array([draw.omega for draw in draws]),
    }
    results = [
        judge_run(
            Case("drawn", None, {}, setup_of(run), "implicit", None, "native", {}, (), ()), run
        )[0]
        for run in runs_of(simulator, columns)
    ]
    assert not (is_opaque and results[0].run.compiled)
    fails = ["stability" in result.failures for result in results]
    growths = [long_run_growth(pin, ideal, law, draw, delay, smoothing) for draw in draws]
    record_property("draws", [(f, float(g)) for f, g in zip(fails, growths, strict=True)])

    def is_just_short_of_the_limit(draw):
        stronger = draw._replace(omega=1.02 * draw.omega)
        return long_run_growth(pin, ideal, law, stronger, delay, smoothing) > 10

    wrong = [
        (draw.omega, growth, result.faults)
        for draw, growth, result, failed in zip(draws, growths, results, fails, strict=True)
        if (growth < 0.1 and not is_just_short_of_the_limit(draw) if failed else growth > 10)
    ]
    assert wrong == [], (name, wrapper, is_opaque, delay, smoothing)
    if results[0].run.compiled:  # A campaign comes to the same verdicts.
        batch = simulator.run_batch(columns)
        assert list(batch_stability(batch, 1).fails | batch.fault_kinds[:, 0]) == fails
