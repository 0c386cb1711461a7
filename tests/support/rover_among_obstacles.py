"""The example's rover among its obstacles, and a judge of its distances that is MuJoCo alone."""

import functools
import tempfile
from pathlib import Path

import mujoco
import numpy as np

from armwright import load_arm
from armwright.description.transforms import wxyz_of
from armwright.examples.catalog import example_files
from armwright.runtime import (
    Bench,
    ClearEStop,
    EStop,
    Jog,
    JointGoal,
    Leave,
    PoseGoal,
    Supervisor,
    Twist,
    load_config,
)
from armwright.runtime.drivers.simulated import SimulatedDriver, plant_of

EXAMPLE = example_files("teleop")[0]
# The example's obstacles, written again for MuJoCo.
GEOMS = """
<geom name="ground" type="plane" size="0 0 1" pos="0 0 -0.1"/>
<geom name="body" type="box" size="0.4 0.3 0.1" pos="-0.52 0 0.1"/>
<geom name="mast" type="capsule" size="0.025" fromto="-0.8 0.2 0.2 -0.8 0.2 0.9"/>
"""
STARTS = (  # Over the ground, over the body, and beside the mast.
    np.radians([0, 30, -60, 0, -60, 0, 0]),
    np.radians([-170, 48, -75, 0, -15, 0, 0]),
    np.radians([150, 35, -35, 0, 0, 0, 0]),
)


@functools.cache
def example():
    config = load_config(EXAMPLE)
    return config, Supervisor(config)


@functools.cache
def _plant(engine):
    return plant_of(example()[0], engine)


def bench(start=None, engine="sim", supervisor=None):
    config, guarded = example()
    start = config.gate.start if start is None else np.array(start, float)
    made = Bench(config, SimulatedDriver(config, _plant(engine).at(start)), supervisor or guarded)
    made.tick(Jog())
    return made


@functools.cache
def _model(geoms):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rover.xml")
        load_arm("rover").save(path)
        text = path.read_text()
    return mujoco.MjModel.from_xml_string(text.replace("<worldbody>", f"<worldbody>{geoms}"))


def distances(path, geoms=GEOMS):
    """The moving links' distance from each obstacle, up to 0.1 m, by MuJoCo's own kinematics."""
    model = _model(geoms)
    data = mujoco.MjData(model)
    obstacles = np.flatnonzero(model.geom_bodyid == 0)
    moving = np.flatnonzero((model.body_weldid[model.geom_bodyid] > 0) & (model.geom_contype > 0))
    assert len(moving) == 8
    between = functools.partial(mujoco.mj_geomDistance, model, data)
    rows = []
    for q in np.atleast_2d(path):
        data.qpos = [*q, q[-1]]
        mujoco.mj_kinematics(model, data)
        rows.append([[between(a, b, 0.1, None) for a in moving] for b in obstacles])
    return np.min(rows, axis=2)


def _command(random, config, q):
    """Any kind of motion. Most lead down, or round toward the rover's body."""
    arm = config.arm
    kind = random.integers(8)
    somewhere = random.uniform(*config.limits.range.T)
    somewhere[0] = random.choice([-1, 1]) * random.uniform(1.5, 2.95)
    if kind < 3:
        speeds = random.normal(0, 1.5, 7) * config.limits.velocity * (random.random(7) < 0.7)
        return Jog(speeds + np.array([0.3 * np.sign(q[0]), -0.3, 0, 0, 0, 0, 0]))
    if kind == 3:
        return JointGoal(somewhere)
    if kind == 4:
        return JointGoal(str(random.choice(list(arm.poses))))
    if kind < 7:
        linear, angular = random.normal(0, [[0.2], [0.6]], (2, 3))
        frame = ("base", "tool")[kind - 5]
        return Twist(
            linear - [0, 0, 0.15], angular * random.integers(2), frame, random.normal(0, 0.05)
        )
    pose = arm.pose(q + 0.5 * (somewhere - q))
    return PoseGoal(pose[:3, 3], wxyz_of(pose) if random.random() < 0.7 else None)


def drive_at_random(made, seed, ticks):
    """Drive through E-stops, dropouts, lost inputs and late ticks. Return the path and statuses."""
    random = np.random.default_rng(seed)
    command = Jog()
    silent_ticks = 0
    path = []
    statuses = []
    for _ in range(ticks):
        roll = random.random()
        commands = [command if made.status.holder else Jog()]
        if roll < 0.012:
            command = _command(random, made.config, made.driver.q)
        elif roll < 0.0135:
            commands = [EStop(), EStop(False)]
        elif roll < 0.0145:
            commands = [Leave(gone=True)]
        elif roll < 0.018:
            silent_ticks = random.choice([1, 3, 8, 15, 30])
        elif made.status.latched:
            commands = [ClearEStop()]
        made.driver.is_connected = silent_ticks <= 0
        silent_ticks -= 1
        late = random.choice([0.003, 0.02, 0.15]) * random.random() * (random.random() < 0.01)
        statuses.append(made.tick(*commands, late=late))
        path.append(made.driver.q)
    return np.array(path), statuses
