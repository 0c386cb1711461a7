"""One live object of each kind that the public functions give, made from the stored files."""

import numpy as np
import pytest

import armwright as aw
from armwright import lab, linear, mechanics, runtime


def live_samples():
    """Return results by the call that gave them. The stored files must be in this folder."""
    return _verification() | _mechanics() | _linear() | _runtime() | _lab()


def _verification():
    result = aw.verify("campaign.yaml")
    move = aw.Move([0, 0.5], [0.2, 0.6], 0.5)
    controller = aw.Controller(aw.PD, {"omega": 10})
    simulator = aw.Simulator(aw.load_arm("two-link"), move, controller)
    return {
        "verify()": result,
        "Move()": move,
        "Move.at()": move.at(0.1),
        "Controller()": controller,
        "Simulator()": simulator,
        "Simulator.run_batch()": simulator.run_batch({"plant.payload": [0, 0.1]}),
        "Run.trace": simulator.run().trace,
        "identify()": aw.identify(aw.load_arm("two-link"), "log.csv"),
        "InputError()": aw.InputError("the problem", "The fix."),
    }


def _mechanics():
    arm = aw.load_arm("two-link")
    q = np.linspace([0.2, 0.8], [0.3, 0.9], 8)
    times = np.linspace(0, 1, 8)
    with pytest.raises(mechanics.PathError) as out_of_reach:
        arm.inverse_kinematics_path(times, np.full((8, 3), 9.0))
    return {
        "load_arm()": arm,
        "PathError()": out_of_reach.value,
        "Arm.inverse_kinematics()": arm.inverse_kinematics(arm.pose(q[0])),
        "Arm.inverse_kinematics_path()": arm.inverse_kinematics_path(
            times, arm.pose(q)[:, :3, 3], guess=q[0]
        ),
        "Arm.clearance()": arm.clearance(q[0]),
    }


def _linear():
    model = linear.load_model("model.npz")
    return {
        "load_model()": model,
        "Model.at()": model.at(0),
        "Model.simulate()": model.simulate(model.t, model.u0, model.x0[0]),
        "Model.lqr()": model.lqr(np.eye(4), np.eye(2)),
    }


def _runtime():
    config = runtime.load_config("teleop.yaml")
    bench = runtime.Bench(config)
    bench.tick()
    supervisor = runtime.Supervisor(config)
    feedback = runtime.Feedback(0.0, bench.status.q, bench.status.qd)
    step = supervisor.step(supervisor.start(0.0, feedback), config.period, feedback, [])
    with runtime.Teleop(config) as teleop:
        client = teleop.client()
        statuses = teleop.statuses()
    return {
        "load_config()": config,
        "Bench()": bench,
        "Supervisor()": supervisor,
        "Supervisor.step()": step,
        "Teleop()": teleop,
        "Teleop.client()": client,
        "Teleop.statuses()": statuses,
    }


def _lab():
    return {
        "paint()": lab.paint("stroke.mc", lab.load_setup("lab.yaml")),
        "ProgramError()": lab.paint("mistake.mc").error,
    }
