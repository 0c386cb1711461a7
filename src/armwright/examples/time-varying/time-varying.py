"""From a tip path to torques, the nonlinear run, and its continuous and discrete linear models."""

import numpy as np
from plotly.subplots import make_subplots

import armwright as aw
from armwright import linear

arm = aw.load_arm("two-link-flat")

# The tip sweeps 0.7 m along a wave in 5 s.
t = np.linspace(0, 5, 400)
x = aw.Move([-0.35], [0.35], duration=5).at(t).q[:, 0]
tip = np.column_stack([x, 0.35 + 0.1 * np.sin(np.pi * x / 0.35), 0 * x])
path = arm.inverse_kinematics_path(t, tip, guess=[3, -1])
torque = arm.inverse_dynamics(path.q, path.qd, path.qdd)

start = np.append(path.q[0], path.qd[0])


def true_run(times: np.ndarray) -> linear.Response:
    return linear.nonlinear_response(arm, t, torque, start, at=times)


run, snapshots = true_run(t), true_run(np.linspace(0, 5, 50))
errors = {"nonlinear run, against inverse kinematics": (t, run.x[:, :2] - path.q)}
for kind in ("linear", "cubic"):
    model = linear.linearize(arm, snapshots.t, snapshots.x, snapshots.u, interpolation=kind)
    errors[f"continuous, {kind}"] = t, (model.simulate(t, torque, start).y - run.y)[:, :2]
    discrete = model.discretize(0.05, "tustin").regrid(np.linspace(0, 100, 50).round())
    stepped = discrete.simulate(t, torque, start)
    errors[f"discrete, {kind}"] = stepped.t, (stepped.y - true_run(stepped.t).y)[:, :2]

titles = ("Tip path, m", "Torque, N m", "Shoulder error, mrad", "Elbow error, mrad")
figure = make_subplots(2, 2, subplot_titles=titles).update_layout(template="plotly_white")
figure.add_scatter(x=tip[:, 0], y=tip[:, 1], showlegend=False, row=1, col=1)
for j, joint in enumerate(arm.joint_names):
    figure.add_scatter(x=t, y=torque[:, j], name=f"{joint} torque", row=1, col=2)
for colour, (name, (times, error)) in zip(
    ("black", "orange", "brown", "teal", "purple"), errors.items(), strict=True
):
    print(f"{name:42} {1000 * abs(error).max():6.3f} mrad")
    for j in (0, 1):
        style = {"name": name, "line_color": colour, "showlegend": j == 0}
        figure.add_scatter(x=times, y=1000 * error[:, j], row=2, col=j + 1, **style)
figure.write_html("time-varying.html")
print("Plots: time-varying.html")
