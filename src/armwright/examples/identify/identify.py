"""Plan an exciting move, log it on a worn and loaded arm, and find the wear and the load again."""

import armwright as aw
from armwright.identification import exciting_move

arm = aw.load_arm("two-link")
controller = aw.Controller(aw.FeedforwardPID, {"omega": 20})
loop = aw.Loop(delay=0.001, noise=5e-5, velocity_filter=0.3)
truth = aw.Plant(payload=0.4, friction_scale=1.3)

# MuJoCo stands in for the real arm here. On hardware, follow `move.at(t)` and log the same columns.
for name, seed in (("fit.csv", 0), ("check.csv", 1)):
    move = exciting_move(arm, centre=[0, 1], duration=10, seed=seed)
    aw.simulate(arm, move, controller, loop, truth, engine="mujoco").write_log(name)

# The same as: armwright identify two-link fit.csv --check check.csv --out fitted.yaml
fit = aw.identify(arm, "fit.csv", check="check.csv")
fit.save("fitted.yaml")
for found, true in zip(
    (fit.payload, *fit.friction, *fit.damping), (0.4, 1.3, 0.52, 0.65, 0.26), strict=True
):
    if found:
        print(f"{found.name:18} {found.value:.3f} +/- {found.uncertainty:.3f}, truly {true}")
