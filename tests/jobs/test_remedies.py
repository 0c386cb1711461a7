"""Advice on failing jobs. Every remedy that is offered is followed, as a user would type it."""

import functools
import shlex

import pytest
from support.studies import edited, run

import armwright as aw
from armwright.verification.judged_study import study_of
from armwright.verification.remedies.advice import _try_proposal, first_cure, hardware_lines
from armwright.verification.remedies.causes import find_cause
from armwright.verification.remedies.proposals import proposals
from armwright.verification.remedies.trials import Trials

JOB = """\
version: 1
arm: two-link
job:
  from: [0, 0.5]
  parts: {box: {mass: 0.5 kg}}
  steps:
    - {name: pick, grasp: box, settle: 0.3 s}
    - {name: carry, to: [0.6, 1.0], duration: 0.6 s, settle: 0.2 s}
    - {release: box, settle: 0.3 s}
    - {to: [0, 0.5], profile: line, speed: 1 m/s, settle: 0.2 s}
controller: {type: feedforward-pid, omega: 30 rad/s, payload: known}
"""
START_Y = 0.3 * 0.479425538604203  # The tool's height at the job's start.


def with_a_shelf(gap):
    """Return an obstacle whose top is this far below the tool at the job's start."""
    shape = f"type: box, size: [0.06, 0.02, 0.1], xyz: [0.66, {START_Y - gap - 0.01}, 0]"
    return f"obstacles: [{{name: shelf, {shape}}}]\n"


class Remedies:
    """A case's remedies by name. Each is tried when it is asked for, and then followed."""

    def __init__(self, path, changes=None):
        self._path = path
        self._result = aw.verify(path, changes or {})
        self._trials = Trials(study_of(self._result), self._result.cases[0])
        self._proposals = {each.name: each for each in proposals(self._trials)}

    @property
    def cause(self):
        return find_cause(self._trials)

    def __contains__(self, name):
        return name in self._proposals

    @functools.cache  # noqa: B019
    def __getitem__(self, name):
        remedy = _try_proposal(self._result, self._trials, self._proposals[name])
        if remedy.changes:
            typed = dict(each.split("=", 1) for each in shlex.split(remedy.options)[1::2])
            assert aw.verify(self._path, typed).passed == remedy.cures, remedy
        return remedy


def test_a_law_that_is_not_told_of_its_part_is_told_and_the_loaded_steps_are_named(write):
    path = write("job.yaml", JOB + "requirements: {tracking_error: 4 mrad}")
    remedies = Remedies(path, {"controller.payload": "0"})
    assert remedies.cause.startswith("The model limits it")
    assert "It fails in step 'pick' (holding 'box')" in remedies.cause
    assert remedies["A better model"].edits == {"controller.payload": "known"}
    assert remedies["A better model"].cures
    assert remedies["A lighter part"].cures


def test_torque_is_short_in_the_step_that_carries_and_only_that_step_is_slowed(write):
    limits = "requirements: {required_torque: {shoulder: 30 Nm}, cycle_time: 2.6 s}"
    remedies = Remedies(write("job.yaml", JOB + limits), {"job.steps.2.duration": "0.5 s"})
    assert remedies.cause.startswith(
        "Torque limits it: to follow the move in step 'carry', 'shoulder'"
    )
    assert remedies["A slower move"].cures
    assert "job.steps.2.duration" in remedies["A slower move"].changes
    assert "job.steps.4.speed" not in remedies["A slower move"].changes
    assert list(remedies["A lighter part"].edits) == ["job.parts.box.mass"]


def test_a_part_that_is_too_heavy_to_hold_is_named_with_its_step(write):
    path = write("job.yaml", JOB + "requirements: {tracking_error: 4 mrad}")
    remedies = Remedies(path, {"job.parts.box": "{mass: 4 kg}", "controller.inertia": "full"})
    shoulder = 9.81 * (3 * 0.2 + 2 * (0.4 + 0.15 * 0.87758) + 4 * (0.4 + 0.3 * 0.87758))
    assert f"needs {shoulder:.3g} N m just to hold the arm still in step 'pick'" in remedies.cause
    assert remedies["A lighter part"].cures
    assert "More bandwidth" not in remedies


def test_a_line_that_is_too_quick_for_its_own_limit_gets_another_speed(write):
    study = edited(JOB, "speed: 1 m/s", "speed: 1 m/s, requirements: {peak_tool_speed: 0.5 m/s}")
    path = write("job.yaml", study + "requirements: {cycle_time: 3 s}")
    remedies = Remedies(path)
    assert "moves the tool at 1 m/s in step 4" in remedies.cause
    assert remedies["A slower move"].edits["job.steps.4.speed"] == "0.4901 m/s"
    assert "requirements.cycle_time" in remedies["A slower move"].edits
    assert list(remedies["A looser requirement"].edits) == [
        "job.steps.4.requirements.peak_tool_speed"
    ]
    result = aw.verify(path)
    assert first_cure(result, result.cases[0]).name == "A slower move"


def test_a_cycle_is_shortened_in_its_moves_and_the_gripper_keeps_its_time(write):
    study = edited(JOB, "duration: 0.6 s", "duration: 2 s")
    remedies = Remedies(write("job.yaml", study + "requirements: {cycle_time: 3.6 s}"))
    assert remedies.cause.startswith("The timing limits it: a cycle takes")
    assert remedies["A shorter cycle"].cures
    assert list(remedies["A shorter cycle"].edits) == [
        "job.steps.carry.duration",
        "job.steps.4.speed",
    ]


def test_a_step_that_ends_too_soon_settles_longer(write):
    study = edited(
        JOB,
        "settle: 0.3 s}\n    - {name",
        "settle: 50 ms, requirements: {tool_final_error: 1 mm}}\n    - {name",
    )
    remedies = Remedies(write("job.yaml", study), {"controller.payload": "0"})
    assert remedies["Longer settling"].cures
    assert list(remedies["Longer settling"].edits) == ["job.steps.pick.settle"]


def test_a_limit_at_the_top_is_loosened_for_the_worst_step_and_a_steps_own_in_that_step(write):
    study = edited(JOB, "name: pick,", "name: pick, requirements: {peak_torque: {elbow: 1 Nm}},")
    remedies = Remedies(write("job.yaml", study + "requirements: {peak_velocity: 0.5}"))
    assert remedies["A looser requirement"].cures
    assert set(remedies["A looser requirement"].edits) == {
        "job.steps.pick.requirements.peak_torque",
        "requirements.peak_velocity",
    }


def test_a_reference_that_is_too_close_gets_no_gains_and_touch_is_never_tried(write):
    path = write(
        "job.yaml", JOB + with_a_shelf(0.004) + "requirements: {obstacle_clearance: 10 mm}"
    )
    remedies = Remedies(path)
    assert remedies.cause.startswith("It comes too close at a grasp or a release")
    assert "within 4 mm of 'shelf' in step 'pick'" in remedies.cause
    assert not any(
        name in remedies for name in ("More bandwidth", "A slower move", "A better model")
    )
    assert "`touch`" in remedies["An intended contact"].outcome
    assert not remedies["An intended contact"].changes
    assert "job.steps.pick.touch=[shelf]" in run("verify", path, "--no-report").stdout


def test_an_arm_that_only_sags_into_an_obstacle_is_cured_by_its_controller(write):
    path = write("job.yaml", JOB + with_a_shelf(0.002))
    remedies = Remedies(path, {"controller.payload": "0"})
    assert remedies.cause.startswith("The model limits it")
    assert (
        "the reference keeps 2 mm from the obstacles in step 'pick', but the arm sags"
        in remedies.cause
    )
    assert remedies["A better model"].cures
    assert "Another path" not in remedies


def test_a_post_in_the_middle_of_a_carry_is_not_called_an_intended_contact(write):
    halfway = aw.load_arm("two-link").pose([0.3, 0.75])[:3, 3].tolist()
    post = f"obstacles: [{{name: post, type: sphere, radius: 20 mm, xyz: {halfway}}}]"
    remedies = Remedies(write("job.yaml", JOB + post))
    assert "20 mm into 'post' in step 'carry'" in remedies.cause
    assert "An intended contact" not in remedies
    assert "its `via`" in remedies["Another path"].outcome


MOVE = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [0.6, 1.0], duration: 1 s, settle: 0.3 s}
controller: {type: feedforward-pid, omega: 30 rad/s}
"""


@pytest.mark.parametrize(("x", "is_mounted"), [(0.0, True), (0.01, False)])
def test_ignore_is_mentioned_only_for_a_link_that_keeps_its_distance(write, x, is_mounted):
    """The elbow's origin circles a drum, which is around the shoulder or beside it."""
    drum = f"obstacles: [{{name: drum, type: sphere, radius: 0.385, xyz: [{x}, 0, 0]}}]\n"
    remedies = Remedies(
        write("move.yaml", MOVE + drum + "requirements: {obstacle_clearance: 20 mm}")
    )
    assert ("An intended contact" in remedies) == is_mounted
    assert not is_mounted or "`ignore`" in remedies["An intended contact"].outcome


@pytest.mark.parametrize(
    ("changes", "name", "key"),
    [
        ({"requirements.cycle_time": "2.2 s", "move.cycles": "2"}, "A shorter cycle", "duration"),
        ({"requirements.peak_tool_speed": "0.5 m/s"}, "A slower move", "duration"),
        ({"requirements.tool_settling_time": "0.8 s"}, "A faster move", "duration"),
        (
            {"requirements.tool_final_error": "0.1 mm", "move.settle": "0", "plant.payload": "0.5"},
            "Longer settling",
            "settle",
        ),
    ],
    ids=["cycle_time", "peak_tool_speed", "tool_settling_time", "tool_final_error"],
)
def test_a_single_move_has_remedies_for_the_same_metrics(write, changes, name, key):
    remedies = Remedies(write("move.yaml", MOVE), changes)
    assert "limits it" in remedies.cause
    assert remedies[name].cures
    assert list(remedies[name].edits) == [f"move.{key}"]


@pytest.mark.parametrize(
    ("cases", "changes"),
    [
        ("cases: [{set: {job.steps.2.duration: 0.5 s}}]", {}),
        ("", {"job.steps.2": "{duration: 0.5 s, settle: 0.1 s}"}),
    ],
    ids=["by a case", "in a mapping"],
)
def test_a_step_that_was_set_in_another_spelling_is_not_set_twice(write, cases, changes):
    limits = "requirements: {required_torque: {shoulder: 30 Nm}}\n"
    remedies = Remedies(write("job.yaml", JOB + limits + cases), changes)
    assert remedies["A slower move"].cures


def test_no_step_is_changed_by_a_number_that_a_removal_has_shifted(write):
    study = edited(JOB, "steps:\n", "steps:\n    - {settle: 0.1 s}\n", "name: carry, ", "")
    path = write("job.yaml", study + "requirements: {required_torque: {shoulder: 28 Nm}}")
    remedies = Remedies(path, {"job.steps.1": "null"})
    assert "removes or renames a step" in remedies["A slower move"].outcome


def test_the_terminal_says_that_the_path_is_clear(write):
    path = write("job.yaml", JOB + with_a_shelf(0.002))
    (line,) = hardware_lines(aw.verify(path, {"controller.payload": "0"}).cases[0])
    assert line.startswith("The path is clear")
