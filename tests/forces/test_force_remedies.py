"""Remedies for failures of force and contact. Each cure is replayed as a user would replay it."""

import pytest
from support.force_studies import STIFFNESS, verified

from armwright.verification.remedies.advice import advise, first_cure, hardware_lines

APPROACH = """\
{from: [0.4, 1.2], steps: [{name: in, to: [0.29, 1.2], duration: 0.2 s, settle: 0.3 s}]}"""
THIN = """\
[{name: wall, type: box, size: [0.002, 1, 1], xyz: [0.39, 0.4, 0], contact: {stiffness: 100}}]"""


@pytest.mark.parametrize(
    ("name", "changes", "failure", "remedy"),
    [
        ("admittance", {"controller.damping": 100}, "stability", "More admittance damping"),
        ("impedance", {"loop.delay": "8 ms", STIFFNESS: 4e4}, "stability", "Less d"),
        ("admittance", {"obstacles.wall.xyz": "[0.437, 0, 0]"}, "no_contact", "Longer settling"),
        ("admittance", {"job.steps.touch.settle": "0.12 s"}, "force_error", "Longer settling"),
        ("impedance", {"job.steps.touch.press": None}, "force_error", "An earlier press"),
        (
            "impedance",
            {"job": APPROACH, "requirements.peak_force": 20},
            "peak_force",
            "A slower approach",
        ),
        ("pushed", {"controller.collision_threshold": 20}, "detection_time", "A lower threshold"),
        ("pushed", {"plant.payload": 1}, "detection_time", "A better model"),
    ],
)
def test_the_first_cure_suits_the_failure(tmp_path, name, changes, failure, remedy):
    result = verified(tmp_path, name, changes)
    (case,) = result.cases
    assert failure in case.failures
    cure = first_cure(result, case)
    assert cure.name.startswith(remedy)
    assert verified(tmp_path, name, changes | cure.changes).passed


def test_a_tip_that_passes_through_is_not_excused_or_led_around(tmp_path):
    result = verified(tmp_path, "impedance", {"job": APPROACH, "obstacles": THIN})
    (case,) = result.cases
    assert "passes through" in case.faults[0].reason
    (advice,) = advise(result)
    assert {"An intended contact", "Another path"}.isdisjoint(x.name for x in advice.remedies)
    assert "path" not in advice.cause
    assert not hardware_lines(case, result)


def test_an_impedance_is_stiffened_and_gets_no_observer(tmp_path):
    changes = {
        "plant.forces": "[{force: [20 N, 0, 0], from: 0.7 s}]",
        "requirements.tool_final_error": "6 mm",
    }
    (advice,) = advise(verified(tmp_path, "pushed", changes))
    remedies = {remedy.name: remedy for remedy in advice.remedies}
    assert remedies["Higher stiffness"].edits == {"controller.stiffness": "{linear: 4000 N/m}"}
    assert remedies["Higher stiffness"].cures
    assert not remedies["An observer"].edits


def test_a_press_that_a_joint_cannot_give_is_named_as_the_cause(tmp_path):
    (advice,) = advise(verified(tmp_path, "impedance", {"job.steps.hold.press": "[100, 0, 0]"}))
    assert "'elbow' needs 29.7 N m just to hold the arm still and press" in advice.cause


def test_contact_that_sets_off_the_alarm_is_not_cured_by_touching_later(tmp_path):
    changes = {
        "job": APPROACH,
        "plant.forces": "[{force: [0, 1 N, 0], from: 0.3 s}]",
        "controller.collision_threshold": 2,
        "requirements.detection_time": 1,
    }
    result = verified(tmp_path, "impedance", changes)
    (advice,) = advise(result)
    assert advice.cause.startswith("The tip's own contact limits it")
    assert not any(key.startswith("job.") for each in advice.remedies for key in each.edits)
    assert any("the alarm may not be the push's" in gap for gap in result.not_checked)


def test_a_push_that_ends_the_run_is_the_cause_and_not_the_checks_it_leaves_empty(tmp_path):
    (advice,) = advise(verified(tmp_path, "pushed", {"joints.elbow.range": "[1.17, 1.23]"}))
    assert advice.failures == ("range", "detection_time")
    assert not any("threshold" in remedy.name for remedy in advice.remedies)
    assert "No trial" not in advice.cause
