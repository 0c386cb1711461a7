import mujoco
import numpy as np
import pytest
from support.references import close

import armwright as aw

BENT = np.array([0.3, 1.2])
TIP = aw.load_arm("two-link").pose(BENT)[:3, 3]
PD = aw.Controller(aw.PD, {"omega": 15})
SPRING = aw.Controller(aw.Impedance, {"stiffness": {"linear": 1000.0}})
BALL = "version: 1\nfrom: two-link\ntool: {radius: 20 mm}\n"
SERVOS = """
joints:
  - {name: shoulder, drive: {type: servo, stiffness: 400, damping: 10}}
  - {name: elbow, drive: {type: servo, stiffness: 200, damping: 2}}
"""
LINKED = """
version: 1
convention: standard
gravity: [0, -9.81, 0]
joints:
  - {name: shoulder, a: 0.4, mass: 3, com: [-0.2, 0, 0], inertia: [0, 0.04, 0.04]}
  - {name: elbow, a: 0.3, mass: 2, com: [-0.15, 0, 0], inertia: [0, 0.015, 0.015]}
  - name: wrist
    a: 0.2
    mass: 1
    com: [-0.1, 0, 0]
    inertia: [0, 0.005, 0.005]
    follows: {joint: elbow, ratio: -0.5, offset: 0.2}
"""


def pushes(middle):
    return [
        aw.ExternalForce([6.0, -4.0, 3.0], torque=[0.2, -0.1, 0.3], start=0.05, end=0.2),
        aw.ExternalForce([-5.0, 8.0, 2.0], torque=[0.5, 0.4, -0.6], frame=middle, start=0.1),
        aw.ExternalForce([0.0, 2.0, 0.0], end=0.15),
    ]


def wall(tip, gap, **contact):
    """Return a plane that faces the base, `gap` from the ball."""
    xyz = [tip[0] + 0.02 + gap, 0, 0]
    rpy = [0, -np.pi / 2, 0]
    return {"name": "wall", "type": "plane", "xyz": xyz, "rpy": rpy, "contact": contact}


def on_both_engines(*loop, **options):
    runs = [aw.Simulator(*loop, engine=name, **options).run() for name in ("native", "mujoco")]
    assert not any(run.has_stopped for run in runs)
    return runs


def plain_mujoco(path, start, torques, forces):
    """Replay torques. `xfrc_applied` acts at a centre of mass, so each force gets its own body."""
    spec = mujoco.MjSpec.from_file(str(path))
    for number, (frame, _) in enumerate(forces):
        body = spec.body(frame) or spec.joint(frame).parent
        body.add_body(name=f"pushed {number}")
    model = spec.compile()
    model.opt.timestep = 1e-3
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    model.dof_damping = 0
    data = mujoco.MjData(model)
    data.qpos = start
    positions = [start]
    for tick, torque in enumerate(torques):
        data.qfrc_applied = torque
        for number, (_, push) in enumerate(forces):
            acts = push.start < (tick + 0.5) * 1e-3 < (push.end or np.inf)
            data.body(f"pushed {number}").xfrc_applied = acts * np.r_[push.force, push.torque]
        mujoco.mj_step(model, data)
        positions.append(data.qpos.copy())
    return np.array(positions)


@pytest.mark.parametrize(
    ("name", "start", "middle"),
    [("two-link", BENT, "shoulder"), ("seven-axis", [0.2, 0.5, 0.3, 1.6, -0.4, 1.0, 0.1], "j4")],
    ids=["two-link", "seven-axis"],
)
def test_pushes_agree_with_mujocos_applied_forces(tmp_path, name, start, middle):
    arm = aw.load_arm(name)
    start = np.array(start)
    move = aw.Move(start, start + 0.1, duration=0.3)
    forces = pushes(middle)
    plant = aw.Plant(friction_scale=0.0, forces=forces)
    native, second = on_both_engines(arm, move, PD, plant=plant, integrator="rk4", step=1e-3)
    close(second.q, native.q, 1e-9)
    close(second.qd, native.qd, 1e-9)
    close(second.wrench, native.wrench, 1e-9)

    path = tmp_path / "arm.xml"
    arm.save(path)
    at_frames = [(force.frame or arm.tool, force) for force in forces]
    close(plain_mujoco(path, start, native.torque[:-1], at_frames), native.q, 1e-9)
    assert abs(plain_mujoco(path, start, native.torque[:-1], []) - native.q).max() > 0.05


def test_an_impact_agrees(write):
    arm = aw.load_arm(write("ball.yaml", BALL))
    target = arm.inverse_kinematics(TIP + np.array([0.04, 0, 0]), guess=BENT).q
    move = aw.Move(BENT, target, duration=0.1, settle=0.2)
    surface = wall(TIP, 0.015, stiffness=5e4, damping=10, friction=0.3)
    native, second = on_both_engines(arm, move, SPRING, obstacles=[surface], integrator="rk4")
    assert native.metrics["peak_force"] > 50
    assert second.metrics["bounces"] == native.metrics["bounces"] > 0
    close(second.q, native.q, 1e-9)
    close(second.contact_force, native.contact_force, 1e-6)


def slide(arm, **parts):
    along = arm.inverse_kinematics(TIP + np.array([0, -0.05, 0]), guess=BENT).q
    steps = [
        aw.Step(hold=0.15, press=[10, 0, 0]),
        aw.Step(aw.Move(BENT, along, duration=0.4), press=[10, 0, 0], grasp=list(parts)),
    ]
    return aw.Job(BENT, steps, parts=parts)


def test_a_ball_slides_alike_in_a_job_that_takes_up_a_load(write):
    arm = aw.load_arm(write("ball.yaml", BALL))
    job = slide(arm, weight=aw.Part(0.2))
    surface = wall(TIP, 0.0, stiffness=2e4, damping=50, friction=0.3)
    native, second = on_both_engines(arm, job, SPRING, obstacles=[surface], integrator="rk4")
    normal, friction, _ = second.contact_force[400]
    assert normal < -5
    close(friction, -0.3 * normal)
    close(second.wrench[400, 5], 0.02 * friction)
    close(second.q, native.q, 1e-9)
    close(second.contact_force, native.contact_force, 1e-6)


@pytest.mark.parametrize(
    ("text", "controller", "plant", "integrator", "tolerance"),
    [
        (BALL, PD, {}, "semi-implicit", 1e-9),
        (BALL, PD, {}, "implicit", 5e-5),
        (BALL, PD, {"flexibility": aw.Flexibility(300.0)}, "rk4", 1e-9),
        (BALL + SERVOS, aw.Controller(aw.Setpoint), {}, "rk4", 3e-5),
        (LINKED + "tool: {radius: 20 mm}", PD, {}, "rk4", 5e-6),
    ],
    ids=["semi-implicit", "implicit", "flexible gears", "drives", "linked joints"],
)
def test_other_arms_and_integrators_feel_the_same(
    write, text, controller, plant, integrator, tolerance
):
    if "flexibility" in plant:
        text += "joints: [{name: shoulder, armature: 0.1}, {name: elbow, armature: 0.02}]"
    arm = aw.load_arm(write("arm.yaml", text))
    surface = wall(arm.pose(BENT)[:3, 3], 0.001, stiffness=1e4, damping=20, friction=0.3)
    forces = [
        aw.ExternalForce([20.0, 5.0, 0.0], start=0.02037),
        aw.ExternalForce([0.0, 5.0, 0.0], torque=[0, 0, 1.0], frame="elbow", end=0.1001),
    ]
    native, second = on_both_engines(
        arm,
        aw.Move(BENT, BENT, duration=0.15),
        controller,
        plant=aw.Plant(forces=forces, **plant),
        obstacles=[surface],
        integrator=integrator,
        step=1e-4,
    )
    assert native.metrics["peak_force"] > 5
    assert abs(native.q - BENT).max() > 3e-3
    close(second.q, native.q, tolerance)


def test_each_run_of_a_batch_has_its_own_push_and_surface(write):
    arm = aw.load_arm(write("ball.yaml", BALL))
    columns = {
        "plant.forces.1.force": [[20, 0, 0], [30, 5, 0]],
        "plant.forces.1.from": [0.0, 0.0305],
        "obstacles.wall.contact.stiffness": [1e4, 5e3],
        "obstacles.wall.contact.friction": [0.0, 0.4],
        "obstacles.wall.xyz": [[TIP[0] + 0.021, 0, 0], [TIP[0] + 0.023, 0, 0]],
    }
    native, second = (
        aw.Simulator(
            arm,
            aw.Move(BENT, BENT, duration=0.15),
            PD,
            plant=aw.Plant(forces=[aw.ExternalForce([1.0, 0, 0])]),
            obstacles=[wall(TIP, 0.1, stiffness=2e4)],
            integrator="rk4",
            engine=engine,
        ).run_batch(columns)
        for engine in ("native", "mujoco")
    )
    assert native.metrics["final_force"].min() > 1
    for name in ("peak_force", "final_force", "tool_final_error"):
        close(second.metrics[name], native.metrics[name], 1e-6)
