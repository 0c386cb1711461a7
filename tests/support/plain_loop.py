"""The sampled loop written out plainly on Pinocchio. It shares no code with the product."""

from collections import deque

import numpy as np


def feedforward_pid_run(
    pin, path, start, target, *, duration, settle, omega, anti_windup, rate, delay_ticks, encoder,
    smoothing, payload, friction_scale, substeps,
):  # fmt: skip
    model, true = pin.buildModelFromUrdf(str(path)), pin.buildModelFromUrdf(str(path))
    tool = true.frames[true.getFrameId("tool0")]
    true.appendBodyToJoint(
        tool.parentJoint, pin.Inertia(payload, np.zeros(3), np.zeros((3, 3))), tool.placement
    )
    data, true_data, limit, dt = model.createData(), true.createData(), model.effortLimit, 1 / rate

    def friction(v):
        return model.damping * v + model.friction * np.tanh(v / 0.01)

    def gravity(q):
        return pin.computeGeneralizedGravity(model, data, q).copy()

    shape = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
    shapes = [shape.deriv(k) / duration**k for k in range(3)]

    def reference(t):
        r, rd, rdd = ((target - start) * s(min(t / duration, 1)) for s in shapes)
        return start + r, rd, rdd

    def slope(x, u):
        return np.array(
            [x[1], pin.aba(true, true_data, x[0], x[1], u - friction_scale * friction(x[1]))]
        )

    inertia = np.diag(pin.crba(model, data, (start + target) / 2)).copy()
    x, v, z = np.array([start, 0 * start]), 0 * start, 0 * start
    before, queue = encoder * np.round(start / encoder), deque([gravity(start)] * delay_ticks)
    demands, positions, errors, required = [], [start], [], []
    for k in range(round((duration + settle) * rate)):
        q = encoder * np.round(x[0] / encoder)
        v, before = v + smoothing * ((q - before) / dt - v), q
        r, rd, rdd = reference(k * dt)
        u = pin.rnea(model, data, r, rd, rdd) - gravity(r) + gravity(q) + friction(rd)
        u = u + inertia * (3 * omega**2 * (r - q) + 3 * omega * (rd - v) + omega**3 * z)
        z = z + dt * (r - q + (np.clip(u, -limit, limit) - u) / (inertia * omega**3 * anti_windup))
        demands.append(u)
        queue.append(u)
        if k * dt <= duration:
            required.append(pin.rnea(true, true_data, r, rd, rdd) + friction_scale * friction(rd))
        applied, h = np.clip(queue.popleft(), -limit, limit), dt / substeps
        for i in range(1, substeps + 1):
            k1 = slope(x, applied)
            k2 = slope(x + h / 2 * k1, applied)
            k3 = slope(x + h / 2 * k2, applied)
            x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(x + h * k3, applied))
            positions.append(x[0])
            if k * dt + i * h <= duration + 1e-12:
                errors.append(reference(k * dt + i * h)[0] - x[0])
    past = (np.array(positions) - target) * np.sign(target - start)
    return {
        "move_time": np.full(len(start), duration),
        "tracking_error": np.abs(errors).max(axis=0),
        "final_error": abs(target - x[0]),
        "overshoot": np.where(
            target == start, np.abs(positions - target).max(axis=0), past.max(axis=0).clip(0)
        ),
        "peak_torque": np.abs(demands).max(axis=0),
        "saturation_time": (np.abs(demands) > limit).sum(axis=0) * dt,
        "required_torque": np.abs(required).max(axis=0),
        "torque_reserve": 1 - np.abs(required).max(axis=0) / limit,
    }
