"""The surfaces' shapes, friction, the force sensor, the force metrics and the faults of contact."""

import mujoco
import numpy as np
import pytest
from support.pressing import Launch, bench

import armwright as aw
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.job_checks import obstacles_from_python

TILTED = {"xyz": [0.1, -0.2, 0.3], "rpy": [0.3, -0.5, 0.9]}
ENDS = {"from": [0.1, 0.0, 0.2], "to": [0.3, -0.2, 0.4], "radius": 0.1}


@pytest.fixture
def on(write):
    return bench(write, "two-link")


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "box", "size": [0.2, 0.4, 0.1], **TILTED},
        {"type": "plane", **TILTED},
        {"type": "sphere", "radius": 0.2, "xyz": [0.1, -0.2, 0.3]},
        {"type": "cylinder", **ENDS},
        {"type": "capsule", **ENDS},
    ],
    ids=lambda keys: keys["type"],
)
def test_a_surfaces_distance_is_mujocos_and_its_normal_is_the_gradient(two_link, keys):
    (obstacle,) = obstacles_from_python([{"name": "it", **keys}], two_link)
    shape = obstacle.shape
    turn = np.empty(4)
    mujoco.mju_mat2Quat(turn, shape.X_LS[:3, :3].ravel())
    spec = mujoco.MjSpec()
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.type.upper()}")
    size = [*shape.size, 1, 1, 1][:3]
    spec.worldbody.add_geom(type=kind, size=size, pos=obstacle.position, quat=turn)
    spec.worldbody.add_body(mocap=True).add_geom(size=[0.01, 0, 0])
    model = spec.compile()
    data = mujoco.MjData(model)
    inside = 0
    for point in obstacle.position + np.random.default_rng(0).normal(scale=0.12, size=(100, 3)):
        data.mocap_pos[0] = point
        mujoco.mj_kinematics(model, data)
        distance, normal = nearest_on(obstacle, point)
        assert distance - 0.01 == pytest.approx(mujoco.mj_geomDistance(model, data, 0, 1, 9, None))
        ahead = [nearest_on(obstacle, point + step).distance for step in 1e-8 * np.eye(3)]
        assert normal == pytest.approx((np.array(ahead) - distance) / 1e-8, abs=1e-5)
        inside += distance < 0
    assert 5 < inside < 95


@pytest.mark.parametrize(("sideways", "slips"), [(2.7, False), (3.3, True)])
def test_friction_holds_the_tip_without_creep_up_to_its_share(on, sideways, slips):
    tangent = np.cross(on.normal, [0, 0, 1])
    ramp = [aw.ExternalForce(sideways / 10 * tangent, start=0.5 + i / 10) for i in range(10)]
    wall = on.wall(1e5, depth=1e-4, damping=300.0, friction=0.3)
    plant = aw.Plant(forces=ramp)
    run = aw.simulate(
        on.arm, on.press(10.0, 4.0), on.impedance(100.0), None, plant, obstacles=[wall]
    )
    travel = tangent @ (on.arm.pose(run.q[-1])[:3, 3] - on.tip)
    expected = (sideways - 3) / 100 if slips else sideways / (1e5 + 100)
    assert travel == pytest.approx(expected, rel=0.02)


def test_friction_on_a_ball_has_a_torque_about_its_centre(write):
    on = bench(write, "seven-axis", radius=0.03)
    tangent = np.cross(on.normal, [0, 0, 1])
    wall = on.wall(2e4, depth=-0.03, damping=50.0, friction=0.5)
    plant = aw.Plant(forces=[aw.ExternalForce(2 * tangent, end=1.0)])
    job = on.press(10.0, 1.0)
    run = aw.simulate(on.arm, job, on.impedance(1000.0), plant=plant, obstacles=[wall])
    force = run.contact_force[-2]
    assert tangent @ force < -0.5
    assert run.wrench[-2] == pytest.approx(
        [*(force + 2 * tangent), *np.cross(-0.03 * on.normal, force)]
    )


def test_a_heavily_damped_surface_never_pulls(on):
    pull = aw.ExternalForce(40 * on.normal, start=0.5)
    wall = on.wall(2e3, depth=0.01, damping=400.0)
    plant = aw.Plant(forces=[pull])
    run = aw.simulate(on.arm, on.stay(1.0), on.impedance(1000.0), plant=plant, obstacles=[wall])
    depth = (on.tip - on.arm.pose(run.q)[:, :3, 3]) @ on.normal + 0.01
    pushes = run.contact_force @ on.normal
    assert pushes.min() == 0
    assert ((depth > 0.001) & (pushes == 0)).any()


def test_a_force_between_two_steps_keeps_its_impulse(on):
    kick = aw.ExternalForce(100 * on.normal, start=0.01012, end=0.01037)
    coast = aw.Controller(Launch, {"velocity": [0.0, 0.0]})
    run = aw.simulate(on.arm, on.stay(0.01), coast, plant=aw.Plant(forces=[kick]))
    speed = on.normal @ on.arm.jacobian(on.q)[:3] @ run.qd[-1]
    assert speed == pytest.approx(100 * 0.00025 / on.mass, rel=1e-3)


def test_the_sensor_has_its_noise_and_its_cutoff(on):
    plant = aw.Plant(forces=[aw.ExternalForce([3.0, 0, 0], start=0.1)])
    law = on.impedance(1000.0)
    filtered = aw.simulate(on.arm, on.stay(0.3), law, aw.Loop(force_filter=50.0), plant)
    since = np.maximum(filtered.t - 0.099, 0.0)
    assert filtered.wrench[:, 0] == pytest.approx(3 * (1 - np.exp(-50 * since)), abs=1e-9)
    noisy = aw.simulate(on.arm, on.stay(5.0), law, aw.Loop(force_noise=0.2, noise=1e-6), plant)
    assert noisy.wrench[100:].std(axis=0) == pytest.approx([0.2] * 3 + [0] * 3, abs=0.01)
    of_encoder = (noisy.measured - noisy.q)[100:]
    assert abs(np.corrcoef(noisy.wrench[100:, :3].T, of_encoder.T) - np.eye(5)).max() < 0.06


def detection_time(on, forces, threshold, obstacles=(), move=None, payload=0.0):
    settings = {"omega": 40.0}
    law = aw.Controller(aw.ComputedTorque, settings, collision_threshold=threshold)
    plant = aw.Plant(payload=payload, forces=forces)
    run = aw.simulate(on.arm, move or on.stay(1.0), law, plant=plant, obstacles=obstacles)
    return run.metrics["detection_time"]


def test_detection_takes_the_time_of_the_residuals_filter(on):
    torque = abs(on.normal @ on.arm.jacobian(on.q)[:3]).max()
    forces = [
        aw.ExternalForce(20 * on.normal, start=0.1, end=0.3),
        aw.ExternalForce(-5 * on.normal, start=0.6),
    ]
    for count, size in ((1, 20), (2, 5)):
        expected = -np.log(1 - 4 / size) / 100
        assert expected <= detection_time(on, forces[:count], 4 * torque) < expected + 0.001
    assert np.isnan(detection_time(on, forces, 6 * torque))


def test_an_alarm_that_is_on_already_detects_nothing(on):
    hard = aw.ExternalForce(50 * on.normal, start=0.1, end=0.3)
    faint = aw.ExternalForce(0.01 * on.normal, start=0.305)
    assert detection_time(on, [hard], 1.0) < 0.002
    assert np.isnan(detection_time(on, [hard, faint], 1.0))


def test_an_alarm_before_any_force_is_no_detection(on):
    forces = [aw.ExternalForce(50 * on.normal, start=0.5)]
    swing = aw.Move(on.q, on.q + 0.5, duration=0.4, settle=0.4)
    assert detection_time(on, forces, 2.0, move=swing) < 0.005
    assert np.isnan(detection_time(on, forces, 2.0, move=swing, payload=2.0))


def test_with_no_external_force_the_first_touch_is_detected(on):
    move = aw.Move(on.q, on.q - [0.1, 0], duration=0.3, settle=0.2)
    assert 0 < detection_time(on, [], 1.0, [on.wall(1e4, depth=-0.001)], move) < 0.05
    assert np.isnan(detection_time(on, [], 1.0, [on.wall(1e4, depth=-0.1)], move))


def test_the_metrics_of_a_job_that_presses_and_lifts_off(on):
    away = on.arm.inverse_kinematics(on.tip + 0.03 * on.normal, guess=on.q).q
    steps = [*on.press(10.0, 1.0, 0.3).steps, aw.Step(aw.Move(on.q, away, 0.5, 0.2))]
    wall = on.wall(1e5, depth=-0.005)
    simulator = aw.Simulator(on.arm, aw.Job(on.q, steps), on.impedance(100.0), obstacles=[wall])
    run = simulator.run()
    landing, pressing, lifting = (step.metrics for step in run.steps)
    sizes = np.linalg.norm(run.contact_force, axis=1)
    assert landing["bounces"] == np.sum((sizes[:1000] > 0) & (sizes[1:1001] == 0)) > 0
    assert (pressing["bounces"], lifting["bounces"]) == (0, 0)
    assert landing["peak_force"] == pytest.approx(sizes.max(), rel=0.02)
    assert pressing["final_force"] == sizes[1300]
    assert pressing["force_error"] == pytest.approx(abs(sizes[1000:1301] - 10).max(), rel=0.05)
    assert (lifting["force_error"], lifting["final_force"]) == (0, 0)
    assert run.fault is None
    from_the_trace = simulator.measure(run.trace)
    for name in ("peak_force", "final_force", "force_error", "bounces"):
        assert from_the_trace[name] == pytest.approx(run.metrics[name], rel=0.02)


def test_the_required_torque_includes_the_press(on):
    wall = on.wall(1e4)
    run = aw.simulate(on.arm, on.press(50.0, 0.2), on.impedance(1000.0), obstacles=[wall])
    expected = abs(50 * on.normal @ on.arm.jacobian(on.q)[:3])
    assert run.metrics["required_torque"] == pytest.approx(expected)


def assert_faults(simulator, vary, kinds):
    batch = simulator.run_batch(vary)
    faults = [batch.fault(row) for row in range(len(batch))]
    assert [fault and fault.kind for fault in faults] == kinds
    assert batch.faulted.tolist() == [kind is not None for kind in kinds]
    return faults


def test_contact_that_keeps_bouncing_is_a_fault(on):
    simulator = aw.Simulator(
        on.arm,
        on.press(10.0, 2.0),
        on.impedance(1000.0),
        aw.Loop(delay=0.003),
        obstacles=[on.wall(1e4, depth=-0.002)],
    )
    vary = {"obstacles.wall.contact.stiffness": [1e4, 3e5]}
    assert "chatters" in assert_faults(simulator, vary, [None, "stability"])[1].reason


@pytest.mark.parametrize("speed", [0.5, 5.0])
def test_a_tip_that_passes_through_a_thin_plate_collides(on, speed):
    plate = on.wall(1e3, depth=-0.012) | {"type": "box", "size": [0.3, 0.3, 0.002]}
    law = aw.Controller(
        Launch, {"velocity": np.linalg.pinv(on.arm.jacobian(on.q)[:3]) @ -on.normal * speed}
    )
    assert (
        "passes through 'wall'"
        in aw.simulate(on.arm, on.stay(0.03), law, obstacles=[plate]).fault.reason
    )
    simulator = aw.Simulator(on.arm, on.stay(0.03), law, obstacles=[plate])
    assert_faults(simulator, {"obstacles.wall.contact.stiffness": [1e3, 1e8]}, ["collision", None])


def test_a_landing_that_dies_down_slowly_is_no_chatter(on):
    wall = on.wall(2e6, depth=-0.002)
    run = aw.simulate(on.arm, on.press(10.0, 1.0), on.impedance(1000.0), obstacles=[wall])
    assert run.metrics["bounces"] > 10
    assert run.fault is None


def test_a_tip_that_rests_on_one_surface_is_seen_to_chatter_on_another(on):
    floor = on._replace(normal=np.cross(on.normal, [0, 0, 1])).wall(2e3, depth=0.01)
    walls = [on.wall(3e5, depth=-0.002), floor | {"name": "floor"}]
    loop = aw.Loop(delay=0.003)
    run = aw.simulate(on.arm, on.press(10.0, 1.0), on.impedance(1e3), loop, obstacles=walls)
    assert run.trace.surface_forces[:, 1].min() > 0
    assert run.metrics["bounces"] > 20
    assert "chatters on 'wall'" in run.fault.reason


def test_the_walls_of_a_groove_count_with_their_own_force(on):
    tangent = np.cross(on.normal, [0, 0, 1])
    sides = [np.sin(0.1) * on.normal + side * np.cos(0.1) * tangent for side in (1, -1)]
    walls = [on._replace(normal=normal).wall(1e5, damping=50.0) for normal in sides]
    walls[1]["name"] = "other"
    run = aw.simulate(on.arm, on.press(10.0, 2.0), on.impedance(1e3), obstacles=walls)
    assert run.metrics["final_force"] == pytest.approx(5 / np.sin(0.1), rel=1e-3)


def test_a_tip_that_goes_through_a_soft_ball_collides(on):
    centre = on.tip - 0.025 * on.normal + 0.001 * np.cross(on.normal, [0, 0, 1])
    ball = {"name": "ball", "type": "sphere", "radius": 0.02, "xyz": centre}
    ball["contact"] = {"stiffness": 1e3}
    target = on.arm.inverse_kinematics(on.tip - 0.06 * on.normal, guess=on.q).q
    move = aw.Move(on.q, target, duration=0.5, profile="line")
    run = aw.simulate(on.arm, move, on.impedance(2e4), obstacles=[ball])
    assert "passes through 'ball'" in run.fault.reason


def test_a_press_that_never_arrives_is_a_fault(on):
    simulator = aw.Simulator(
        on.arm, on.press(5.0, 0.3), on.impedance(1e3), obstacles=[on.wall(1e4)]
    )
    vary = {"obstacles.wall.xyz": on.tip - np.outer([0.002, 0.1], on.normal)}
    _, fault = assert_faults(simulator, vary, [None, "no_contact"])
    assert fault.step == "step 1"


def test_the_step_suits_the_stiffest_surface_and_a_longer_one_is_refused(on):
    walls = [on.wall(1e3) | {"name": "foam"}, on.wall(1e7, depth=-0.1)]
    arguments = (on.arm, on.stay(0.01), on.impedance(1000.0))
    assert aw.simulate(*arguments, obstacles=walls[:1]).step == 0.001
    assert aw.simulate(*arguments, obstacles=walls).step * np.sqrt(1e7 / on.mass) < 0.1
    with pytest.raises(aw.InputError, match="too long for the tip's ringing on 'wall'"):
        aw.simulate(*arguments, obstacles=walls, step=0.001)
