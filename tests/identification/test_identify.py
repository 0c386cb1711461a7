import json

import numpy as np
import pytest
from support.laws import pid
from support.references import close
from support.studies import edited, run

import armwright as aw
from armwright.identification import exciting_move
from armwright.mechanics.passive import coulomb_levels

LOOP = aw.Loop(delay=0.001, noise=1e-4, velocity_filter=0.3)


def log(path, arm, move, plant, controller=None):
    """From MuJoCo, with noise on the positions and then on the logged torques."""
    done = aw.simulate(arm, move, controller or pid(18), LOOP, plant, engine="mujoco")
    assert done.fault is None
    done.write_log(path)
    rows, n = np.loadtxt(path, delimiter=",", skiprows=1), len(arm.joint_names)
    rows[:, -n:] += np.random.default_rng(0).normal(size=(len(rows), n)) * 0.005 * arm.max_torque
    np.savetxt(path, rows, "%.7f", ",", header=path.read_text().partition("\n")[0], comments="")
    return path


@pytest.fixture(scope="module")
def worn(two_link, tmp_path_factory):
    move = exciting_move(two_link, [0, 1], 8)
    return log(tmp_path_factory.mktemp("logs") / "worn.csv", two_link, move, aw.Plant(0.35, 1.25))


def test_payload_and_friction_from_a_noisy_log(two_link, worn, tmp_path):
    fit = aw.identify(two_link, worn)
    for found, true in zip(
        (fit.payload, *fit.friction, *fit.damping), (0.35, 1.25, 0.5, 0.625, 0.25), strict=True
    ):
        assert found.value == pytest.approx(true, rel=0.05)
        assert abs(found.value - true) < 5 * found.uncertainty < 0.1 * true
    fit.save(tmp_path / "fitted.yaml")
    fitted, truth = aw.load_arm(tmp_path / "fitted.yaml"), two_link.with_payload(0.35)
    assert (fit.not_excited, fitted.warnings) == ((), ())
    close(coulomb_levels(fitted)[0], [found.value for found in fit.friction], 1e-8)
    q, qd, qdd = np.random.default_rng(0).normal(size=(3, 20, 2))
    close(
        fitted.inverse_dynamics(q, qd, qdd, False), truth.inverse_dynamics(q, qd, qdd, False), 0.05
    )


def test_a_six_joint_arm_with_fixed_links_and_a_gripper(write, tmp_path):
    arm = aw.load_arm(write("arm.yaml", "version: 1\nfrom: rover\nlock: [gripper]"))
    controller = aw.Controller(aw.ComputedTorque, {"omega": 25})
    path = log(
        tmp_path / "log.csv",
        arm,
        exciting_move(arm, arm.poses["home"], 20),
        aw.Plant(1.5, 0.8),
        controller,
    )
    fit = aw.identify(arm, path)
    assert fit.payload.value == pytest.approx(1.5, rel=0.05)
    assert [found.value for found in fit.friction] == pytest.approx(
        0.8 * coulomb_levels(arm)[0], rel=0.05
    )
    fit.save(tmp_path / "fitted.yaml")
    fitted = aw.load_arm(tmp_path / "fitted.yaml")
    q = arm.poses["ground"]
    close(fitted.gravity_torque(q), arm.with_payload(1.5).gravity_torque(q), 0.2)
    assert fitted.warnings == ()
    assert aw.simulate(fitted, aw.Move(arm.poses["home"], q, 3), controller).fault is None


def test_what_a_log_does_not_excite_is_named_and_keeps_its_value(two_link, tmp_path):
    t = np.linspace(0, 6, 601)
    move = aw.Move.through(t, np.column_stack([np.sin(np.pi * t / 2) ** 3 * np.cos(t), 1 + 0 * t]))
    fit = aw.identify(
        two_link, log(tmp_path / "log.csv", two_link, move, aw.Plant(0.2), pid(25, payload=0.2))
    )
    assert "elbow damping" in fit.not_excited
    assert "shoulder friction" not in fit.not_excited


def test_links_that_are_not_as_filed_put_the_payload_in_doubt(two_link, tmp_path):
    path = log(
        tmp_path / "log.csv", two_link, exciting_move(two_link, [0, 1], 6), aw.Plant(mass_scale=1.3)
    )
    fit = aw.identify(two_link, path)
    assert ("payload" in fit.not_excited, "in doubt" in fit.notices[0]) == (True, True)
    fit.save(tmp_path / "fitted.yaml")
    close(
        aw.load_arm(tmp_path / "fitted.yaml").gravity_torque([0, 0]),
        1.3 * two_link.gravity_torque([0, 0]),
        0.1,
    )


def test_a_real_arms_log_predicts_its_others(real, write, tmp_path):
    arm = write(
        "arm.yaml",
        "version: 1\nconvention: standard\ngravity: [9.81, 0, 0]\njoints: [{a: 0.3}, {a: 0.2}]",
    )
    fitted, first, second = (real / f"logs/{name}.csv" for name in ("060143", "060329", "060245"))
    result = run(
        "identify",
        arm,
        fitted,
        "--check",
        first,
        "--check",
        second,
        "--out",
        tmp_path / "out.yaml",
        "--json",
    )
    errors = [check["rms_error"] for check in json.loads(result.stdout)["check"]]
    assert errors[0] <= 1.1 * 0.24
    assert errors[1] <= 1.1 * 0.36
    found = aw.load_arm(tmp_path / "out.yaml")
    assert (found.warnings, aw.simulate(found, aw.Move(0, 0.5, 1), pid(10)).fault) == ((), None)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: (
            "\ufeffBench log\r\n" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
        ),
        lambda text: edited(
            text,
            "time,q1,q2,tau1,tau2",
            "Time (s),Shoulder [rad],ELBOW.position,Effort 1,torque_elbow (Nm)",
        ),
    ],
)
def test_a_log_as_spreadsheets_save_it(two_link, worn, write, saved):
    assert (
        aw.identify(two_link, write("log.csv", saved(worn.read_text()))).payload
        == aw.identify(two_link, worn).payload
    )


def rescaled(text, factors):
    header, *lines = text.splitlines()
    rows = np.loadtxt(lines, delimiter=",") * factors
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda text: edited(text, "tau2", "current2"),
            "log.csv:1: no column gives the torque of 'elbow'",
        ),
        (lambda text: rescaled(text, [1000, 1, 1, 1, 1]), "time (ms)"),
        (lambda text: rescaled(text, [1, 57.3, 57.3, 1, 1]), "q1 (deg)"),
        (lambda text: "\n".join(text.splitlines()[:50]), "too few"),
        (
            lambda text: "\n".join(np.delete(text.splitlines(), slice(99, 999))),
            "log.csv:100: there is a gap",
        ),
    ],
)
def test_a_bad_log_exits_2_by_name_and_writes_nothing(worn, write, tmp_path, damage, cause):
    result = run(
        "identify",
        "two-link",
        write("log.csv", damage(worn.read_text())),
        "--out",
        tmp_path / "out.yaml",
    )
    assert (result.exit_code, cause in result.stderr, (tmp_path / "out.yaml").exists()) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("rows", "factor", "words"), [(3000, 900, "glitch"), (slice(None), -1, "sign")]
)
def test_a_spoilt_torque_column_is_named(two_link, worn, tmp_path, rows, factor, words):
    table, path = np.loadtxt(worn, delimiter=",", skiprows=1), tmp_path / "spoilt.csv"
    table[rows, -1] *= factor
    np.savetxt(path, table, "%.7f", ",", header=worn.read_text().partition("\n")[0], comments="")
    assert any(
        words in notice and "spoilt.csv" in notice for notice in aw.identify(two_link, path).notices
    )


def test_a_fit_says_that_it_would_count_a_gears_losses_twice(worn, write):
    text = "version: 1\nfrom: two-link\njoints: [{name: elbow, gear: {efficiency: 80 %}}]"
    (notice,) = aw.identify(aw.load_arm(write("geared.yaml", text)), worn).notices
    assert notice.startswith("the fitted friction of 'elbow' includes the effect of its efficiency")
