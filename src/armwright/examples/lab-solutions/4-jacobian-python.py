"""4. Painting with the inverse Jacobian, in Python."""

# setup: {version: 1, arm: painter}

from math import acos, atan2, cos, sin, sqrt

import numpy as np

from armwright.lab import program as robot

L1, L2 = 40, 30
GAP, SPEED, FLOW = 0.25, 1, 7
row, painting = 0, False


def angles(x, y):
    elbow = acos((x * x + y * y - L1 * L1 - L2 * L2) / (2 * L1 * L2))
    return np.array([atan2(y, x) - atan2(L2 * sin(elbow), L1 + L2 * cos(elbow)), elbow])


def jacobian(q):
    s1, s12, c1, c12 = sin(q[0]), sin(q[0] + q[1]), cos(q[0]), cos(q[0] + q[1])
    return np.array([[-L1 * s1 - L2 * s12, -L2 * s12], [L1 * c1 + L2 * c12, L2 * c12]])


def control():
    global row, painting
    q, tip = robot.joint_positions(), robot.tip_position()
    y, way = 10 + row * GAP, (-1) ** row
    if not painting:
        left = angles(40 - 11 * way, y) - q
        gain = min(0.5 / robot.tick_period(), 2 / sqrt(np.linalg.norm(left) + 1e-12))
        robot.set_joint_velocities(left * gain)
        painting = np.linalg.norm(left) < 1e-6
    if painting and way * (tip[0] - 40) < 11:
        robot.gun_on()
        robot.set_joint_velocities(np.linalg.solve(jacobian(q), [way * SPEED, 0]))
    elif painting:
        robot.gun_off()
        robot.set_joint_velocities([0, 0])
        row, painting = row + 1, False
        if row * GAP > 10:
            robot.finish()


robot.set_nozzle(robot.LARGE, robot.SMALL)
robot.set_flow(FLOW)
robot.on_tick(control)
