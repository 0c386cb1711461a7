"""Inverse kinematics beside Robotics Toolbox, and inverse dynamics beside Pinocchio.

    python benchmarks/mechanics.py PATH/TO/ur5.urdf PATH/TO/panda.urdf

Both sides get the same file and the same seeded poses or states, and their answers are checked.
"""

import argparse
import functools
import logging
import sys

import numpy as np
import pinocchio as pin
import roboticstoolbox as rtb
from timing import interleaved, machine, ratio_line

import armwright as aw
from armwright.compiler.host import cores
from armwright.compiler.kernel import native_lanes

STATES, SINGLES = 10_000, 500


def toolbox_chain(path, arm):
    """The chain to the tool, from Pinocchio's reading, since the Toolbox's own needs the meshes."""
    model = pin.buildModelFromUrdf(path)
    frame, steps = model.frames[model.getFrameId(arm.tool)], []
    for index in list(model.supports[frame.parentJoint])[1:]:
        joint = model.joints[index]
        limits = [model.lowerPositionLimit[joint.idx_q], model.upperPositionLimit[joint.idx_q]]
        turn = getattr(rtb.ET, f"R{joint.shortname()[-1].lower()}")
        steps += [rtb.ET.SE3(model.jointPlacements[index].homogeneous), turn(qlim=limits)]
    return rtb.ETS([*steps, rtb.ET.SE3(frame.placement.homogeneous)])


def inverse_kinematics(path):
    arm = aw.load_arm(path)
    chain, q = (
        toolbox_chain(path, arm),
        np.random.default_rng(0).uniform(*arm.range.T, (STATES, len(arm.range))),
    )
    poses = arm.pose(q)
    np.testing.assert_allclose(chain.eval(q[0, : chain.n]), poses[0], atol=1e-9)
    some = list(poses[:SINGLES])
    contenders = {
        "single": lambda: [arm.inverse_kinematics(pose).solved for pose in some],
        "batch": lambda: arm.inverse_kinematics(poses).solved,
        "toolbox": lambda: [chain.ik_LM(pose, tol=5e-13, k=0.1).success for pose in some],
    }
    solved = {name: f"{100 * np.mean(call()):.2f} %" for name, call in contenders.items()}
    single, batch, toolbox = (1e6 * seconds for seconds in interleaved(contenders, 9).values())
    print(f"{arm.name}, solved: {solved}")
    met = ratio_line("  a single call", single / SINGLES, toolbox / SINGLES, 3, "µs")
    return met & ratio_line(
        f"  a batch, {cores()} threads", batch / STATES, toolbox / SINGLES, 50, "µs"
    )


def inverse_dynamics(path):
    arm, model = aw.load_arm(path), pin.buildModelFromUrdf(path)
    if model.nq != len(arm.joint_names):
        print(f"{arm.name}: left out, since Pinocchio would compute its mimic joint as a free one")
        return True
    q, qd, qdd = np.random.default_rng(0).uniform(-2, 2, (3, STATES, model.nv))
    pool, torque = pin.ModelPool(model, cores()), np.zeros((model.nv, STATES), order="F")

    def ours():
        return arm.inverse_dynamics(q, qd, qdd, friction=False)

    def theirs(threads):
        pin.rneaInParallel(threads, pool, q.T, qd.T, qdd.T, torque)

    theirs(1)
    np.testing.assert_allclose(ours(), torque.T, atol=1e-9)
    met = True
    # Armwright keeps a batch this small on one thread, so only the first line is on equal threads.
    for label, threads, calls, target in (
        ("1 thread each", 1, 10, 25 if native_lanes() == 8 else 15),
        (f"Pinocchio on {cores()} threads", cores(), 10, None),
        ("1 thread, one call from cold caches", 1, 1, None),
    ):
        contenders = {"ours": ours, "theirs": functools.partial(theirs, threads)}
        times = (1e9 * seconds / STATES for seconds in interleaved(contenders, 31, calls).values())
        met &= ratio_line(f"{arm.name}, {label}", *times, target)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arms", nargs="+", help="URDF files whose joints turn about x, y or z")
    paths = parser.parse_args().arms
    logging.disable(logging.WARNING)
    print(f"{machine()}\n{'inverse kinematics, per pose':44}{'Armwright':>12}{'Toolbox':>13}")
    results = list(map(inverse_kinematics, paths))
    print(f"{'inverse dynamics, per state':44}{'Armwright':>12}{'Pinocchio':>13}")
    sys.exit(0 if all(results + list(map(inverse_dynamics, paths))) else 1)
