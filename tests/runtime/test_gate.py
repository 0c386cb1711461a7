import dataclasses
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.studies import run
from support.teleop import BARE, FOUR_JOINTS

from armwright.bounds import Bound
from armwright.runtime import Bench, EStop, JointGoal, Leave, load_config, run_gate
from armwright.runtime.gate.trial import GateTrial
from armwright.runtime.supervisor import aims, arbiter, dropouts, latch, limiter

UR5 = """\
version: 1
from: {}
base: {{collision: [{{type: cylinder, to: [0, 0, 0.02], radius: 0.075}}]}}
joints:
  - name: shoulder_pan_joint
    collision: [{{type: capsule, from: [0, 0, -0.02], to: [0, 0, 0.02], radius: 0.06}}]
  - name: shoulder_lift_joint
    collision: [{{type: capsule, to: [0, 0, 0.425], radius: 0.054}}]
  - name: elbow_joint
    collision: [{{type: capsule, to: [0, 0, 0.39], radius: 0.04}}]
  - name: wrist_1_joint
    collision: [{{type: capsule, from: [0, 0.06, 0], to: [0, 0.093, 0], radius: 0.04}}]
  - name: wrist_2_joint
    collision: [{{type: capsule, from: [0, 0, 0.06], to: [0, 0, 0.09], radius: 0.04}}]
  - name: wrist_3_joint
    collision: [{{type: capsule, from: [0, 0.06, 0], to: [0, 0.07, 0], radius: 0.035}}]
poses:
  home: [0, -1.2, 1.5, -1.8, -1.5, 0]
  aside: [1.2, -0.8, 1, -1.2, -1, 1]
"""


def failures(result):
    return {name for name, check in result.checks.items() if not check.passed}


def test_the_rover_passes_and_every_output_says_so(tmp_path, browser):
    report, junit = tmp_path / "gate.html", tmp_path / "gate.xml"
    done = run("gate", "--json", "--report", report, "--junit", junit, "--set", "ros.node=rover")
    result = json.loads(done.stdout)
    checks = {check["name"]: check for check in result["checks"]}
    assert done.exit_code == 0 and result["passed"] and len(checks) == 17
    assert all(list(check["drivers"]) == ["sim", "mujoco"] for check in checks.values())
    assert checks["position_error"]["value"] < 1e-3 and checks["latency"]["value"] <= 0.05
    assert checks["orientation_error"]["value"] < np.radians(0.1)
    assert checks["estop_time"]["value"] == pytest.approx(0.8 / 3 + 0.015, abs=0.01)
    root = ElementTree.parse(junit).getroot()
    assert (root.get("tests"), root.get("failures")) == ("34", "0")
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(report.as_uri())
    assert page.locator(".verdict strong").inner_text() == "PASS"
    assert page.locator(".js-plotly-plot").count() == 9 and not errors


def test_the_ur5_with_limits_and_capsules_passes(real, write):
    write("ur5.yaml", UR5.format(json.dumps(str(real / "arms/ur5.urdf"))))
    text = "version: 1\narm: ur5.yaml\nlimits: {acceleration: 8}\nsafety: {unpowered: brake}"
    result = run_gate(write("arm.yaml", text))
    assert not failures(result), result.checks
    assert result.checks["estop_time"].value == pytest.approx(3.2 / 8 + 0.015, abs=0.011)


def test_an_arm_with_no_shapes_fails_that_check_alone(write):
    write("four.yaml", FOUR_JOINTS)
    assert failures(run_gate(write("arm.yaml", BARE.format("four.yaml")))) == {"self_collision"}


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({"safety.watchdog": "0.15 s"}, {"watchdog"}),
        ({"safety.watchdog": "1 s"}, {"watchdog"}),
        (
            {"gate.poses": "[home, [0, 1.13, -2.66, 0, -0.7, 0, 0.02]]"},
            {"poses", "self_collision", "position_error", "orientation_error"},
        ),
        ({"safety.unpowered.elbow": "falls"}, {"unpowered"}),
        ({"safety.unpowered.elbow": "falls", "safety.accept_falling": "elbow"}, set()),
        ({"driver.delay": "19 ms", "gripper": None, "limits": None, "gate": None}, set()),
        ({"gate.poses": "[[0, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]]"}, {"poses"}),
        ({"driver.delay": "60 ms"}, {"latency"}),
    ],
)
@pytest.mark.slow
def test_a_file_that_is_wrong_fails_the_matching_check(changes, failing):
    assert failures(run_gate(load_config(None, changes))) == failing


@pytest.mark.parametrize(
    ("goal", "is_collision"),
    [({"elbow": -2.66}, True), ({"elbow": 9}, False), ({"overlap": 0}, False)],
)
def test_a_rejection_for_a_collision_is_known_by_its_cause_and_not_its_words(goal, is_collision):
    trial = GateTrial("one goal", Bench())
    trial.tick(JointGoal(goal))
    assert trial.event_texts("rejected")
    assert trial.was_rejected_for_collision == is_collision


def test_a_tool_pose_at_which_links_overlap_fails_the_collision_check():
    config = load_config()
    folded = config.arm.pose([0, 1.13, -2.66, 0, -0.7, 0, 0.02])
    gate = dataclasses.replace(config.gate, poses=(config.gate.poses[0], ("folded", folded)))
    check = run_gate(dataclasses.replace(config, gate=gate)).checks["self_collision"]
    assert not check.passed and check.detail.endswith("in: the pose folded")


def loosened(**scales):
    def sabotage(patch):
        start = limiter.Limiter.__init__

        def loose(self, config):
            limits = {name: getattr(config.limits, name) * x for name, x in scales.items()}
            start(
                self,
                dataclasses.replace(config, limits=dataclasses.replace(config.limits, **limits)),
            )

        patch.setattr(limiter.Limiter, "__init__", loose)

    return sabotage


def deaf_to(kind, owner, name):
    def sabotage(patch):
        method = getattr(owner, name)
        patch.setattr(
            owner,
            name,
            lambda s, a, b, m, q: method(s, a, b, [x for x in m if not isinstance(x[1], kind)], q),
        )

    return sabotage


def replaced(owner, name, value):
    return lambda patch: patch.setattr(owner, name, value, raising=False)


def forgetful_latch(self, state, now, messages, active):
    state.latch = state.latch if active else ()


@pytest.mark.parametrize(
    ("sabotage", "check"),
    [
        (
            replaced(arbiter.Arbiter, "_watchdog", property(lambda _: 9, lambda *_: None)),
            "watchdog",
        ),
        (replaced(latch.Latch, "clear", forgetful_latch), "estop_latch"),
        (replaced(aims.AimReader, "is_neutral", lambda *_: True), "estop_latch"),
        (replaced(aims.AimReader, "check_reachable", lambda *_: None), "unreachable"),
        (replaced(limiter.Sweep, "find_violation", lambda *_: (1.0, None)), "self_collision"),
        (deaf_to(EStop, latch.Latch, "watch"), "estop_time"),
        (deaf_to(Leave, arbiter.Arbiter, "receive"), "disconnect"),
        (loosened(range=1.005), "joint_range"),
        (loosened(velocity=1.05), "velocity"),
        (loosened(acceleration=1.2), "acceleration"),
        (loosened(recovery=2), "out_of_limit"),
    ],
)
@pytest.mark.slow
def test_a_supervisor_that_is_broken_fails_the_matching_check(monkeypatch, sabotage, check):
    sabotage(monkeypatch)
    assert not any(found.passed for found in run_gate().checks[check].drivers.values())


@pytest.mark.slow
def test_a_supervisor_that_runs_on_through_a_dropout_fails_those_checks(monkeypatch):
    monkeypatch.setattr(dropouts.Dropouts, "extend", lambda self, gap, *_: gap)
    assert failures(run_gate()) == {"dropout_velocity", "dropout_acceleration"}


def test_a_period_that_is_no_round_number_is_judged_by_the_limit_that_is_shown():
    result = run_gate(load_config(None, {"safety.rate": "60 Hz"}))
    assert result.checks["disconnect"].passed and result.checks["watchdog"].passed
    for check in result.checks.values():
        assert not check.passed or Bound(check.relation, check.limit).is_met(check.value)


def test_the_report_plots_the_slowest_joint_though_another_name_begins_with_its_own(write):
    joints = "[{name: wrist_roll, a: 0.4, mass: 1}, {name: wrist, a: 0.3, mass: 1}]"
    write("two.yaml", f"version: 1\nconvention: standard\njoints: {joints}\n")
    limits = "{velocity: 1, acceleration: [10, 4], clearance: unchecked}"
    text = f"version: 1\narm: two.yaml\nlimits: {limits}\nsafety: {{unpowered: brake}}"
    result = run_gate(write("arm.yaml", text))
    assert [trials["estop"].name for trials in result._run.trials.values()] == 2 * [
        "E-stop of wrist"
    ]


def test_a_failure_exits_1_and_says_why():
    done = run("gate", "--no-report", "--set", "safety.unpowered=falls")
    assert done.exit_code == 1 and "fit a brake to base_yaw, shoulder" in done.stdout
