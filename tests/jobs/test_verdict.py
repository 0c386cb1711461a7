"""The requirements of a job, in single cases and in campaigns."""

import json

import numpy as np
import pytest
from support.studies import edited, run

import armwright as aw
from armwright.verification.campaign.campaign import space_of
from armwright.verification.study import read_study

JOB = """\
version: 1
arm: two-link
job:
  from: [0, 0.5]
  parts:
    Box: {mass: 0.5 kg}
  steps:
    - {name: fetch, to: [0.1, 0.6], duration: 0.5 s, settle: 0.3 s}
    - {grasp: Box}
    - {name: carry, to: [1.2, 1.8], duration: 1 s, settle: 0.3 s}
    - {name: drop, release: Box, settle: 0.2 s}
    - {name: back, to: [0, 0.5], duration: 1 s, settle: 0.3 s}
controller: {type: feedforward-pid, omega: 30 rad/s}
loop: {delay: 1 ms}
requirements:
  cycle_time: 3.6 s
"""


def verify(write, *pairs, **changes):
    return aw.verify(write("study.yaml", edited(JOB, *pairs)), changes)


def own(step, requirements):
    return f"name: {step},", f"name: {step}, requirements: {requirements},"


def at_the_top(requirement):
    return "  cycle_time: 3.6 s\n", f"  {requirement}\n"


def test_the_json_has_each_step_of_each_cycle(write):
    study = write("study.yaml", edited(JOB, "  steps:", "  cycles: 2\n  steps:"))
    result = run("verify", study, "--json", "--no-report")
    (case,) = json.loads(result.stdout)["cases"]
    steps = case["steps"]
    assert result.exit_code == 0
    assert [step["name"] for step in steps] == ["fetch", "step 2", "carry", "drop", "back"] * 2
    assert [step["start"] for step in steps[:6]] == [0, 0.8, 0.8, 2.1, 2.3, 3.6]
    assert (steps[-1]["end"], steps[-1]["cycle"], steps[2]["held"]) == (7.2, 2, ["Box"])
    assert case["metrics"]["cycle_time"] == pytest.approx(3.6)
    assert steps[1]["metrics"]["tool_final_error"] is None
    errors = [step["metrics"]["tool_final_error"] or 0 for step in steps]
    assert case["metrics"]["tool_final_error"] == max(errors) > 0


def test_a_move_is_a_job_of_one_step(write):
    text = "version: 1\narm: two-link\ncontroller: {type: computed-torque, omega: 30 rad/s}\n"
    keys = "to: [1, 1], duration: 1 s, settle: 0.2 s"
    move = aw.verify(write("move.yaml", f"{text}move: {{from: [0, 0.5], {keys}}}"))
    job = aw.verify(write("job.yaml", f"{text}job: {{from: [0, 0.5], steps: [{{{keys}}}]}}"))
    (step,) = move.cases[0].steps
    assert (step.start, step.end) == (0, 1.2)
    assert move.cases[0].metrics.keys() == job.cases[0].metrics.keys()
    for name, value in move.cases[0].metrics.items():
        np.testing.assert_allclose(job.cases[0].metrics[name], value, 1e-7, 1e-9, err_msg=name)


def test_a_requirement_at_the_top_holds_in_every_step_and_names_the_worst(write):
    (case,) = verify(write, *at_the_top("tracking_error: 5 mrad")).cases
    assert [step.passed for step in case.steps] == [True, True, False, True, True]
    worst = np.nanmax([step.metrics["tracking_error"] for step in case.steps], axis=0)
    assert [check.value for check in case.checks] == worst.tolist()
    assert {check.step for check in case.checks} == {"carry"}


@pytest.mark.parametrize(("step", "passes"), [("fetch", True), ("carry", False), ("back", True)])
def test_a_steps_own_requirement_holds_in_that_step_alone(write, step, passes):
    result = verify(write, *own(step, "{tracking_error: 5 mrad}"))
    assert result.passed == passes
    assert [check.step for check in result.cases[0].checks] == [None, step, step]


def test_a_step_can_not_loosen_a_requirement(write):
    result = verify(write, *at_the_top("tool_error: 1 mm"), *own("carry", "{tool_error: 1 m}"))
    assert not result.cases[0].steps[2].passed
    assert any("looser than requirements.tool_error" in notice for notice in result.notices)


def test_a_percentage_is_of_each_steps_own_travel(write):
    (case,) = verify(write, *at_the_top("final_error: 1 %")).cases
    limits = [[check.limit for check in step.checks] for step in case.steps]
    assert limits[1] == []
    expected = [[0.001, 0.001], [0.011, 0.012], [0.011, 0.012], [0.012, 0.013]]
    np.testing.assert_allclose([limits[0], *limits[2:]], expected)


def test_the_cycle_time_is_of_all_the_steps(write):
    assert verify(write, "3.6 s", "3.59 s").cases[0].failures == ("cycle_time",)
    assert not verify(write, *own("carry", "{cycle_time: 1.29 s}")).passed


@pytest.mark.parametrize(
    ("pairs", "line", "words"),
    [
        (own("carry", "{phase_margin: 40 deg}"), 10, "step 'carry', phase_margin is taken over"),
        (("{grasp: Box}", "{grasp: Box, requirements: {tool_error: 1 mm}}"), 9, "Give the step"),
        (own("carry", "{tool_eror: 1 mm}"), 10, "tool_error"),
        (("1 s, settle: 0.3 s}\n    - {name: drop", "0.1 ms}\n    - {name: drop"), 10, "one tick"),
        (at_the_top("obstacle_clearance: 1 mm"), 16, "needs `obstacles`"),
        (("loop:", "move: {from: [0, 0], to: [1, 1], duration: 1}\nloop:"), 3, "Keep one"),
    ],
)
def test_bad_input_is_refused_at_its_line(write, pairs, line, words):
    with pytest.raises(aw.InputError, match=words) as caught:
        verify(write, *pairs)
    assert caught.value.line == line


def test_a_step_that_is_too_fast_is_named(write):
    write("arm.yaml", "{version: 1, from: two-link, joints: [{name: elbow, max_velocity: 2.3}]}")
    (case,) = verify(write, "arm: two-link", "arm: arm.yaml").cases
    (fault,) = [fault for fault in case.faults if fault.kind == "reference"]
    assert (fault.step, fault.time) == ("back", pytest.approx(2.8))
    assert fault in case.steps[-1].faults


@pytest.mark.slow
def test_an_identified_payload_meets_the_requirements_of_pick_and_place(tmp_path):
    (study,) = aw.verification.write_example("pick-and-place", tmp_path)
    steps = []
    for name in ("none", "light", "heavy"):
        steps.append(f"{{grasp: {name}, to: [70 deg, 100 deg], duration: 1 s, settle: 0.3 s}}")
        steps.append(f"{{release: {name}, to: [0 deg, 30 deg], duration: 1 s, settle: 0.3 s}}")
    parts = "{none: {mass: 0 kg}, light: {mass: 0.25 kg}, heavy: {mass: 0.5 kg}}"
    job = f"{{from: [0 deg, 30 deg], parts: {parts}, steps: [{', '.join(steps)}]}}"
    changes = {"cases": None, "job": job}
    (case,) = aw.verify(study, changes | {"controller.payload": "identify"}).cases
    assert case.passed
    assert [len(step.checks) for step in case.steps] == [12] * 6
    assert aw.verify(study, changes).cases[0].steps[4].passed is False


@pytest.mark.parametrize("more", ["", "  phase_margin: 20 deg\n"], ids=["batched", "one by one"])
def test_a_campaigns_margins_are_those_of_its_single_runs(write, more):
    text = edited(
        JOB,
        *at_the_top("final_error: 0.1 %\n  rms_torque: 15 Nm"),
        *own("carry", "{tool_error: 4 mm, peak_torque: 70 %, rms_torque: 16 Nm}"),
    )
    text += more + "vary:\n  job.parts.box.mass: {from: 0, to: 1 kg}\n"
    text += "  job.parts.Box.com: {from: [0, 0, 0], to: [0.1, 0, 0]}\n"
    text += "  joints.shoulder.max_torque: {from: 35 Nm, to: 45 Nm}\n"
    path = write("study.yaml", text)
    space = space_of(read_study(path, {}))
    points = space.samples(3, seed=0)
    outcome = space.evaluate(points, with_stability=True, jobs=1)
    for point, margins in zip(points, outcome.requirement_margins, strict=True):
        (case,) = aw.verify(path, space.settings(point) | {"vary": None}).cases
        for name, margin in zip(space.requirements, margins, strict=True):
            least = min(check.margin for check in case.checks if check.requirement == name)
            assert margin == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize(
    ("more", "is_named"),
    [
        ("{grasp: Box}", True),
        ("{grasp: Box}, {release: Box, settle: 0.1 s}", True),
        ("{grasp: Box}, {settle: 1 ms}, {release: Box}", False),
    ],
)
def test_the_verdict_names_a_part_that_is_never_held_for_a_tick(write, more, is_named):
    steps = f"[{{to: [0.1, 0.6], duration: 0.5 s}}, {more}]"
    result = verify(write, **{"job.steps": steps})
    assert any(gap.startswith("grasp: ") for gap in result.not_checked) == is_named


def test_a_waived_reference_excuses_the_speed_of_its_own_step_alone(write):
    write("arm.yaml", "{version: 1, from: two-link, joints: [{name: elbow, max_velocity: 1}]}")
    too_fast = "{name: hurry, by: [0, 1], duration: 0.6 s, settle: 0.3 s}"
    jump = "{name: jump, by: [0, 0.08], profile: step, settle: 0.3 s}"
    changes = {"arm": "arm.yaml", "waive": "reference"}
    assert verify(write, **changes, **{"job.steps": f"[{too_fast}]"}).passed
    (fault,) = verify(write, **changes, **{"job.steps": f"[{too_fast}, {jump}]"}).cases[0].faults
    assert (fault.kind, fault.step) == ("speed", "jump")


def test_a_later_estimate_does_not_hide_the_margins_of_an_earlier_one(write):
    changes = {"controller.type": "computed-torque", "controller.payload": "identify"}
    carry = "{grasp: Box}, {to: [1, 1.5], duration: 1 s}, {release: Box, settle: 0.1 s}"
    briefly = "{grasp: Box, settle: 2 ms}, {release: Box, settle: 2 ms}"
    alone, longer = (
        verify(write, **changes, **{"job.steps": f"[{steps}]", "plant.payload": 1}).cases[0].metrics
        for steps in (carry, f"{carry}, {briefly}")
    )
    assert (longer["crossover"] >= alone["crossover"] * (1 - 1e-9)).all()
    assert (longer["gain_margin"] <= alone["gain_margin"] + 1e-9).all()


def test_a_list_can_not_change_which_metrics_are_required(write):
    harmless = "job.steps.carry.duration: [1 s, 2 s]"
    vary = f"{{{harmless}, job.steps.carry.requirements.tool_error: [null, 0.01 mm]}}"
    with pytest.raises(aw.InputError, match=r"\.tool_error: tool_error is required with some of"):
        verify(write, vary=vary)


def test_a_list_may_give_the_same_requirements_in_another_order(write):
    loose = "{tool_error: 1 m, peak_tool_speed: 9 m/s}"
    tight = "{peak_tool_speed: 9 m/s, tool_error: 0.01 mm}"
    result = verify(write, vary=f"{{job.steps.carry.requirements: [{loose}, {tight}]}}")
    assert result.campaign.failures == {"tool_error": 1}
