"""Comparisons of an `Arm` with Pinocchio and MuJoCo."""

import mujoco
import numpy as np


def close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def spread(arm, names, ties):
    """G and g such that the joints of these names are at G q + g."""
    G, g = np.zeros((len(names), len(arm.joint_names))), np.zeros(len(names))
    for row, name in enumerate(names):
        leader, ratio, g[row] = ties.get(name, (name, 1, 0))
        G[row, arm.joint_names.index(leader)] = ratio
    return G, g


def assert_agrees_with_pinocchio(pin, arm, path, ties=None, frames=None):
    """`ties` gives each follower's (free joint, ratio, offset). Pinocchio sees it as free."""
    model = pin.buildModelFromUrdf(str(path))
    data, random = model.createData(), np.random.default_rng(0)
    G, g = spread(arm, list(model.names)[1:], ties or {})
    for q, qd, qdd in random.uniform(-2, 2, (4, 3, len(arm.joint_names))):
        full = pin.integrate(model, pin.neutral(model), G @ q + g)
        mass = G.T @ pin.crba(model, data, full) @ G
        torque = G.T @ pin.rnea(model, data, full, G @ qd, G @ qdd)
        close(arm.mass_matrix(q), mass)
        close(arm.inverse_dynamics(q, qd, qdd, friction=False), torque)
        close(arm.forward_dynamics(q, qd, torque, friction=False), qdd)
        close(arm.gravity_torque(q), G.T @ pin.computeGeneralizedGravity(model, data, full))
        pin.framesForwardKinematics(model, data, full)
        for frame in frames or {arm.tool, *arm.frame_names[1::3]}:
            index = model.getFrameId(frame, pin.FrameType.BODY)
            close(arm.pose(q, frame), data.oMf[index].homogeneous)
            for axes, theirs in (("world", pin.LOCAL_WORLD_ALIGNED), ("tool", pin.LOCAL)):
                jacobian = pin.computeFrameJacobian(model, data, full, index, theirs)
                close(arm.jacobian(q, frame, axes), jacobian.reshape(6, -1) @ G)


def assert_agrees_with_mujoco(arm, model, ties=None, frames=None):
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    G, g = spread(arm, [model.joint(j).name for j in range(model.njnt)], ties or {})
    bodies = [model.body(i).name for i in range(model.nbody)]
    for q, qd, qdd in random.uniform(-2, 2, (4, 3, len(arm.joint_names))):
        data.qpos, data.qvel = G @ q + g, G @ qd
        mujoco.mj_forward(model, data)
        mass = np.zeros((model.nv, model.nv))
        mujoco.mj_fullM(model, data, mass)
        coulomb = model.dof_frictionloss * np.tanh(data.qvel / 0.01)
        torque = G.T @ (mass @ G @ qdd + data.qfrc_bias - data.qfrc_passive + coulomb)
        close(arm.mass_matrix(q), G.T @ mass @ G)
        close(arm.inverse_dynamics(q, qd, qdd), torque)
        close(arm.forward_dynamics(q, qd, torque), qdd)
        for frame in frames or {arm.tool, *bodies[2::3]}:
            jacobian = np.zeros((6, model.nv))
            if frame in bodies:
                item = data.body(frame)
                mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], item.id)
            else:
                item = data.site(frame)
                mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], item.id)
            close(arm.pose(q, frame)[:3], np.column_stack([item.xmat.reshape(3, 3), item.xpos]))
            close(arm.jacobian(q, frame), jacobian @ G)
