"""A job's sampled loop written out plainly on Pinocchio. It shares no code with the product."""

from collections import deque

import numpy as np


def computed_torque_job(pin, path, start, steps, part, *, omega, is_told, rate, delay_ticks):
    """Return the joints' positions, and each step's metrics.

    A step is its target, its duration, its settling time, and whether it carries the part.
    """
    empty = pin.buildModelFromUrdf(str(path))
    loaded = pin.buildModelFromUrdf(str(path))
    frame = empty.getFrameId("tool0")
    tool = loaded.frames[frame]
    body = pin.Inertia(part["mass"], np.array(part["com"]), np.diag(part["inertia"]))
    loaded.appendBodyToJoint(tool.parentJoint, body, tool.placement)
    data = empty.createData()
    limit = empty.effortLimit
    h = 1 / rate
    quintic = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])

    def pose(q):
        pin.framesForwardKinematics(empty, data, q)
        return data.oMf[frame].copy()

    def tool_speed(q, v):
        jacobian = pin.computeFrameJacobian(empty, data, q, frame, pin.LOCAL_WORLD_ALIGNED)
        return np.linalg.norm(jacobian[:3] @ v)

    def slope(model, x, torque):
        return np.array([x[1], pin.aba(model, data, x[0], x[1], torque)])

    x = np.array([start, 0 * start])
    queue = deque([pin.computeGeneralizedGravity(empty, data, start).copy()] * delay_ticks)
    positions = [start]
    results = []
    for target, duration, settle, carries in steps:
        true = loaded if carries else empty
        model = true if is_told else empty
        rows = []
        for k in range(round((duration + settle) * rate)):
            share = min(k * h / duration, 1) if duration else 1
            r, rd, rdd = (
                (target - start) * quintic.deriv(n)(share) / (duration or 1) ** n for n in range(3)
            )
            r = r + start
            q, v = x
            demand = pin.rnea(model, data, q, v, rdd + omega**2 * (r - q) + 2 * omega * (rd - v))
            queue.append(demand.copy())
            rows.append((q, v, r, queue[-1], pin.rnea(true, data, r, rd, rdd).copy()))
            torque = np.clip(queue.popleft(), -limit, limit)
            k1 = slope(true, x, torque)
            k2 = slope(true, x + h / 2 * k1, torque)
            k3 = slope(true, x + h / 2 * k2, torque)
            x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(true, x + h * k3, torque))
            positions.append(x[0])
        q, v, r, demand, required = map(np.array, zip(*rows, strict=True))
        q = np.vstack([q, x[0]])
        v = np.vstack([v, x[1]])
        r = np.vstack([r, target])
        tracked = slice(round(duration * rate) + 1 if duration else None)
        gaps = [pose(a).actInv(pose(b)) for a, b in zip(q, r, strict=True)]
        misses = np.array([np.linalg.norm(pose(a).actInv(pose(target)).translation) for a in q])
        outside = np.flatnonzero(misses > 1e-3)
        settled = (outside[-1] + 1) * h if len(outside) else 0.0
        results.append(
            {
                "cycle_time": duration + settle,
                "tracking_error": abs(r - q)[tracked].max(axis=0),
                "final_error": abs(target - x[0]),
                "peak_torque": abs(demand).max(axis=0),
                "required_torque": abs(required).max(axis=0),
                "tool_error": max(np.linalg.norm(gap.translation) for gap in gaps[tracked]),
                "tool_final_error": misses[-1],
                "tool_orientation_error": max(np.linalg.norm(pin.log3(g.rotation)) for g in gaps),
                "tool_settling_time": np.nan if misses[-1] > 1e-3 else settled,
                "peak_tool_speed": max(map(tool_speed, q, v)),
            }
        )
        start = target
    return np.array(positions), results
