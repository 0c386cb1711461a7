"""Random MJCF files against MuJoCo's own forward dynamics.

ARMWRIGHT_MJCF_DRAWS sets the number of files. With `-s`, the test prints how they came out.
"""

import os
from collections import Counter

import mujoco
import numpy as np
import pytest
from description.mjcf_draws import draw_mjcf

import armwright as aw

DRAWS = int(os.environ.get("ARMWRIGHT_MJCF_DRAWS", "50"))
HUGE = 1e7
# The causes that may change the acceleration under a given torque of the actuators.
FLUID = {"density", "viscosity"}
# The causes that never change the torque that the actuators can give.
NO_EFFECT_ON_TORQUE = FLUID | {"disables limit", "constraint", "margin"}


class Reference:
    """MuJoCo's model, seen through the arm's coordinates, in a random state."""

    def __init__(self, draw, arm, seed):
        self.model = mujoco.MjModel.from_xml_string(draw.text)
        self.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self.data = mujoco.MjData(self.model)
        self.random = np.random.default_rng(seed)
        names = [self.model.joint(j).name for j in range(self.model.njnt)]
        self.spread = np.array(
            [[name == free for free in arm.joint_names] for name in names], float
        )
        self.q, self.qd = self.random.uniform(-1, 1, (2, len(arm.joint_names)))
        self.data.qpos = self.spread @ self.q
        if draw.tie:
            follower, leader, ratio = draw.tie
            rest = dict(zip(names, self.model.qpos0, strict=True))
            column = arm.joint_names.index(leader)
            self.spread[names.index(follower), column] = ratio
            moved = self.q[column] - rest[leader]
            self.data.joint(follower).qpos = rest[follower] + 0.1 + ratio * moved
        self.data.qvel = self.spread @ self.qd

    def torque(self, controls):
        self.data.ctrl = controls
        mujoco.mj_forward(self.model, self.data)
        return self.spread.T @ self.data.qfrc_actuator

    def acceleration(self):
        """Under the last controls. The equality is rigid, and friction is at the level that
        MuJoCo's constraint has, smoothed as the manual says."""
        model, data = self.model, self.data
        is_equality = data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)
        assert is_equality.sum() == model.nv - len(self.q)
        assert np.allclose(data.efc_pos[is_equality], 0)
        is_friction = data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF)
        level = np.zeros(model.nv)
        level[data.efc_id[is_friction]] = data.efc_frictionloss[is_friction]
        mass = np.zeros((model.nv, model.nv))
        mujoco.mj_fullM(model, data, mass)
        force = mass @ data.qacc_smooth - level * np.tanh(data.qvel / 0.01)
        return np.linalg.solve(self.spread.T @ mass @ self.spread, self.spread.T @ force)

    def torque_range(self):
        """The least and the most torque on each coordinate, with every control at an end."""
        count = self.model.nu
        directions = self.directions()
        ends = [
            [self.torque(sign * HUGE * row)[i] for i, row in enumerate(directions)]
            for sign in (-1, 1)
        ]
        assert directions.shape == (len(self.q), count)
        return np.array(ends)

    def directions(self):
        """For each coordinate, the sign of each control that raises its torque."""
        joints = self.model.jnt_actfrclimited.copy()
        self.model.jnt_actfrclimited = 0
        steps = [
            self.torque(HUGE * row) - self.torque(-HUGE * row) for row in np.eye(self.model.nu)
        ]
        self.model.jnt_actfrclimited = joints
        return np.sign(steps).T


def outcome(seed, write):
    draw = draw_mjcf(seed)
    path = write("arm.xml", draw.text)
    if draw.refusal:
        with pytest.raises(aw.InputError, match=draw.refusal):
            aw.load_arm(path)
        return "refused by name"
    arm = aw.load_arm(path)
    said = " ".join(arm.warnings).replace(str(path), "")
    assert [word for word in draw.causes if word not in said] == []
    assert draw.causes or not arm.warnings

    reference = Reference(draw, arm, seed)
    torque = reference.torque(reference.random.uniform(-3, 3, reference.model.nu))
    ours = arm.forward_dynamics(reference.q, reference.qd, torque)
    moves_alike = np.allclose(ours, reference.acceleration(), rtol=1e-7, atol=1e-7)
    assert moves_alike or draw.causes & FLUID

    lower, upper = reference.torque_range()
    limits_agree = np.allclose([-lower, upper], arm.max_torque, rtol=1e-9, atol=0)
    assert limits_agree or draw.causes - NO_EFFECT_ON_TORQUE
    if not draw.causes:
        return "agrees, with no warning"
    if moves_alike and limits_agree:
        return "agrees in this state, and a warning names each cause"
    return "differs, and a warning names each cause"


def test_accelerations_and_torque_limits_agree_or_a_warning_names_the_cause(write):
    counts = Counter()
    for seed in range(DRAWS):
        try:
            counts[outcome(seed, write)] += 1
        except Exception as error:
            error.add_note(f"Seed {seed} drew:\n{draw_mjcf(seed).text}")
            raise
    print(dict(counts))
    assert counts["agrees, with no warning"] > DRAWS / 3
    assert counts["differs, and a warning names each cause"] > DRAWS / 6
